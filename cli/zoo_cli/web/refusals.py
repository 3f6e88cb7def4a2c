"""Errors as the API gives them: `{"error": what to do, "code": a word for programs}`."""

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from zoo.errors import ZooError, brief, printable
from zoo.io.transfers import DownloadDeclined
from zoo.prediction.conditions import FarPrompt


class Refusal(HTTPException):
    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(status, message)
        self.code = code

    def response(self) -> JSONResponse:
        return JSONResponse({"error": printable(self.detail), "code": self.code}, self.status_code)


def refusal_for(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case FarPrompt():
            return Refusal(400, "task", error.reason)
        case ZooError():
            return Refusal(400, "input", str(error))
        case DownloadDeclined():
            return Refusal(409, "download", str(error))
        case HTTPException():
            return Refusal(error.status_code, "request", error.detail)
        case ClientDisconnect():
            return Refusal(400, "request", "The request was cut off.")
        case RequestValidationError():
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"]))
            return Refusal(422, "request", f"{place}: {fault['msg'].removeprefix('Value error, ')}")
    return Refusal(500, "fault", f"The server failed: {brief(error)}. Its terminal shows where.")


def answer_errors(app: FastAPI) -> None:
    async def handle(_: Request, error: Exception) -> JSONResponse:
        return refusal_for(error).response()

    expected = ZooError, DownloadDeclined, HTTPException, ClientDisconnect, RequestValidationError
    for kind in (*expected, Exception):  # Only the last is logged with its traceback.
        app.add_exception_handler(kind, handle)
