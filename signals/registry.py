"""The models by name. To add one, give it an entry here.

Each is imported when it is first built, so that reading the settings loads no solver.
"""

from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from config.errors import BadInputError
from config.models import (
    AdversarialSettings,
    AutoencoderSettings,
    IpcaSettings,
    NetSettings,
    SdfSettings,
    SlassoSettings,
)
from config.operations import LimitSettings
from config.registry import Entry, Registry
from config.section import Section
from config.settings import Settings
from config.spec import Spec
from signals.user.job import ModelJob
from signals.user.source import target

if TYPE_CHECKING:
    from signals.model import Model

CORE = ("ipca", "slasso")
"""Refitted every month, and averaged by the blend. The others run only when asked for."""

BLEND = "blend"
DEEP = ("autoencoder", "adversarial")
"""In the optional extra of that name."""


def _ipca(settings: IpcaSettings) -> "Model":
    from signals.ipca import Ipca

    return Ipca(settings)


def _slasso(settings: SlassoSettings) -> "Model":
    from signals.slasso import Slasso

    return Slasso(settings)


def _ols(_: Section) -> "Model":
    from signals.challengers.linear import Ols

    return Ols()


def _ridge(_: Section) -> "Model":
    from signals.challengers.linear import Ridge

    return Ridge()


def _fnw(_: Section) -> "Model":
    from signals.challengers.fnw import Fnw

    return Fnw()


def _sdf(settings: SdfSettings) -> "Model":
    from signals.challengers.sdf import Sdf

    return Sdf(settings.exponent)


def _nn(settings: NetSettings) -> "Model":
    from signals.challengers.net import NeuralNet

    return NeuralNet(settings)


def _autoencoder(settings: AutoencoderSettings) -> "Model":
    _require_deep("autoencoder")
    from signals.deep.autoencoder import Autoencoder

    return Autoencoder(settings)


def _adversarial(settings: AdversarialSettings) -> "Model":
    _require_deep("adversarial")
    from signals.deep.adversarial import Adversarial

    return Adversarial(settings)


def _require_deep(name: str) -> None:
    if not (find_spec("jax") and find_spec("optax")):
        raise BadInputError(
            f'The model {name} needs the extra "deep". In the folder that Decile was installed from, run: '
            'pip install -c constraints.txt ".[deep]"'
        )


MODELS: Registry[Callable[[Any], "Model"]] = Registry(
    "model.name",
    Entry("ipca", _ipca, IpcaSettings),
    Entry("slasso", _slasso, SlassoSettings),
    Entry("ols", _ols),
    Entry("ridge", _ridge),
    Entry("fnw", _fnw),
    Entry("sdf", _sdf, SdfSettings),
    Entry("nn", _nn, NetSettings),
    Entry("autoencoder", _autoencoder, AutoencoderSettings),
    Entry("adversarial", _adversarial, AdversarialSettings),
    also=[BLEND],
)


def is_users(name: str) -> bool:
    """Whether a model's name stands for a user's code."""
    return name != BLEND and name not in MODELS and not name.startswith("score:")


def make_model(name: str, spec: Spec, protected_paths: tuple[str, ...] = ()) -> "Model":
    """Build a built-in model with its settings in `spec`, or the score or user's model that `spec` trades.

    A user's model is denied `protected_paths`.
    """
    if name == spec.model.name and spec.model.score:
        from signals.score import Score

        return Score(*spec.model.score)
    if is_users(name) and (found := target(name)):
        from signals.user.process import UserModel

        limits = spec.limits if isinstance(spec, Settings) else LimitSettings()
        job = ModelJob(*found, spec.model.source, spec.model.options, protected_paths)
        return UserModel(spec.model.name, job, limits.model_seconds)
    return MODELS.require(name).make(MODELS.settings(name, spec))


def model_identity(name: str, spec: Spec) -> object:
    """All that a model's forecasts depend on besides their data, for cache keys."""
    if name in MODELS:
        return MODELS.identity(name, spec)
    return spec.model.model_dump_json() if is_users(name) else name
