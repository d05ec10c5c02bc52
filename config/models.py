"""The settings of the break scan and of each built-in model. All are part of the spec."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from config.section import Section


class RegimeSettings(Section):
    """The Bayesian break scan that picks the factor set."""

    enabled: bool = Field(True, description="Give the models the last regime's factors.")
    max_breaks: int = Field(3, ge=0, le=10, description="Most breaks that the scan considers.")
    min_months: int = Field(60, ge=12, description="Shortest regime.")
    training_months: int = Field(109, ge=24, description="First months, which only train the prior.")


class IpcaSettings(Section):
    """Instrumented principal components."""

    factors: int = Field(
        6, ge=1, le=20, description="Regime and latent factors together; one is always latent."
    )


class SlassoSettings(Section):
    """The specification LASSO."""

    selection: Literal["bic", "validation"] = Field(
        "bic", description="Tune by `bic`, or by `validation` error on the window's last months."
    )
    allow_empty: bool = Field(True, description="The empty model, which means no view, may win.")
    validation_months: int = Field(
        12, ge=1, description="Months that `validation` holds out, up to half the window."
    )
    interactions: Literal["size", "all"] = Field(
        "size", description="Surfaces with `size`, or between `all` pairs."
    )
    min_basis: int = Field(2, ge=1, le=5, description="Smallest basis size k.")
    max_basis: int = Field(5, ge=1, le=5, description="Largest basis size k.")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_basis > self.max_basis:
            raise ValueError("min_basis must not be above max_basis")
        return self


class SdfSettings(Section):
    """The ridge discount factor."""

    exponent: float = Field(
        2.0, ge=1, le=4, description="The prior's eta: 2 is ridge, and 1 shrinks all alike."
    )


class NetSettings(Section):
    """The neural net's further inputs."""

    state_interactions: bool = Field(False, description="Also each characteristic times each state.")
    industries: bool = Field(False, description="Also a dummy for each two-digit SIC group.")


Layers = tuple[Annotated[int, Field(ge=1, le=512)], ...]


class AutoencoderSettings(Section):
    """The conditional autoencoder, in the extra `deep`."""

    layers: Layers = Field((32, 16), max_length=5, description="Hidden layers of the loadings' net.")
    factors: int = Field(5, ge=1, le=20, description="Latent factors.")


class AdversarialSettings(Section):
    """The adversarial discount factor, in the extra `deep`."""

    layers: Layers = Field((16, 8), max_length=5, description="Hidden layers of the weights' net.")
    adversary: bool = Field(True, description="With false, it stops after the first round.")


class ModelTables(Section):
    """A table for each built-in model that has settings."""

    ipca: IpcaSettings = Field(default_factory=IpcaSettings)
    slasso: SlassoSettings = Field(default_factory=SlassoSettings)
    sdf: SdfSettings = Field(default_factory=SdfSettings)
    nn: NetSettings = Field(default_factory=NetSettings)
    autoencoder: AutoencoderSettings = Field(default_factory=AutoencoderSettings)
    adversarial: AdversarialSettings = Field(default_factory=AdversarialSettings)
