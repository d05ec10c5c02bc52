"""Reading and writing `decile.toml`."""

import json
import tomllib
from pathlib import Path

from config.errors import BadInputError
from config.files import write_atomically
from config.section import Section
from config.settings import Settings, validate
from config.spec import Spec


def read_settings(path: Path) -> Settings:
    try:
        tables = tomllib.loads(path.read_text(encoding=json.detect_encoding(path.read_bytes())))
    except OSError as error:
        raise BadInputError(f"{path} can't be read: {error.strerror}. `decile init` writes one.") from None
    except UnicodeDecodeError:
        raise BadInputError(f"{path} is not UTF-8 text. Save it again with the encoding UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise BadInputError(
            f"{path} is not valid TOML: {error}. Text needs straight quotes, single ones around a Windows "
            "path; decimals need a point; true and false are lower case."
        ) from None
    return validate(tables, str(path))


def render_settings(settings: Settings) -> str:
    """Every setting with its comment."""
    import tomlkit

    document = tomlkit.document()
    document.add(tomlkit.comment("Decile's settings. Tables marked (spec) are fixed by `decile freeze`."))
    for name in Settings.model_fields:
        section: Section = getattr(settings, name)
        table = tomlkit.table()
        table.add(tomlkit.comment(f"{section.__doc__}{' (spec)' if name in Spec.model_fields else ''}"))
        for key, value in section.model_dump(mode="json").items():
            if type(section).model_fields[key].json_schema_extra:
                continue
            table.add(tomlkit.comment(type(section).model_fields[key].description or ""))
            if isinstance(value, dict):
                inline = tomlkit.inline_table()
                inline.update(value)
                value = inline
            table.add(key, value)
        document.add(name, table)
    return tomlkit.dumps(document)


def write_spec(path: Path, spec: Spec) -> None:
    """Put `spec` in a settings file, and keep its comments and its other tables."""
    import tomlkit

    document = tomlkit.parse(path.read_text(encoding=json.detect_encoding(path.read_bytes())))
    before = read_settings(path).values()
    for key, value in spec.values().items():
        table, _, name = key.partition(".")
        if name and key != "model.source" and value != before[key]:
            document.setdefault(table, tomlkit.table())[name] = value
    write_atomically(path, tomlkit.dumps(document).encode())
