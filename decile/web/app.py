"""The routes. Only a POST changes anything."""

from concurrent.futures import wait

from flask import Flask, Response, redirect, request
from flask.typing import ResponseReturnValue

from config.codec import to_json
from decile.home import Home
from decile.report.page import security_policy
from decile.web.actions import Actions
from decile.web.guard import refusal
from decile.web.pages import Pages, View

MAX_BODY_BYTES = 100_000

PATIENCE_SECONDS = {"halt": 0.2, "flatten": 0.2, "resume": 3.0, "accept": 3.0}
"""How long a reply waits for its action to end. After that the page follows it."""
STATUS_OF_EXIT_CODE = {1: 503, 2: 400, 3: 409}


def create_app(home: Home, token: str) -> Flask:
    app, actions = Flask(__name__, static_folder=None), Actions(home)
    pages = Pages(home, token, actions)

    @app.before_request
    def guard() -> Response | None:
        why = refusal(request, None if request.endpoint == "health" else token)
        return Response(why, 403, mimetype="text/plain") if why else None

    @app.after_request
    def harden(response: Response) -> Response:
        response.headers.update(
            {
                "Content-Security-Policy": f"{security_policy(live=True)}; frame-ancestors 'none'",
                "Cache-Control": "no-store",
                "Referrer-Policy": "same-origin",
                "X-Content-Type-Options": "nosniff",
            }
        )
        return response

    @app.get("/")
    @app.get("/review")
    def page() -> ResponseReturnValue:
        """With `seen`, it is an open page asking whether anything has changed since that version."""
        asked, action = request.args, actions.find(request.args.get("reply", ""))
        view = View(asked.get("experiment", type=int), request.path == "/review", action)
        html = pages.page(view, quick=action is not None or "seen" in asked, unless=asked.get("seen", ""))
        return html or ("", 204)

    @app.get("/health")
    def health() -> Response:
        found = pages.health()
        return Response(to_json(found), 200 if found.ok else 503, mimetype="application/json")

    @app.post("/<any(halt, resume, flatten, accept):name>")
    def act(name: str) -> ResponseReturnValue:
        action = actions.submit(name, request.form.copy())
        wait([action.job], PATIENCE_SECONDS[name])
        view = View(reviewing=name == "accept", action=action)
        if action.error:
            code = STATUS_OF_EXIT_CODE[getattr(action.error, "exit_code", 1)]
            return pages.page(view, quick=True) or "", code
        return redirect(pages.address(view), 303)

    return app
