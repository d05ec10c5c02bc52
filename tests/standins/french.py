"""Ken French's library."""

import io
import zipfile

from flask import Blueprint


def french_library(world):
    library = Blueprint("french", __name__)
    library.before_request(lambda: world.admit("french", ("", 429)))

    @library.get("/ftp/<name>_CSV.zip")
    def zipped(name):
        if name not in world.factors:
            return "<html>Not found</html>", 404
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            archive.writestr(f"{name}.csv", world.factors[name].encode("latin-1"))
        return content.getvalue()

    return library
