"""What every command shares: `--json`, messages on standard error, and short errors."""

import contextlib
import functools
import inspect
import json
import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from zoo.errors import ZooError, printable
from zoo_cli.options import ModelOptions
from zoo_cli.views import Table, print_views

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
# typer imports pydantic, a third of a quick command's time, for any value that is not a bool.
QUICK = {"default_map": {"help": False}}


@dataclass(frozen=True)
class Reply:
    """The same result for programs and for people. Any `errors` make the exit code 2."""

    document: Any
    views: Sequence[Table | str]
    errors: Sequence[str] = ()
    then: Callable[[], None] | None = None  # Runs once the reply is out, until it is interrupted.


class ToConsole(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from zoo.io.progress import console

        style = "yellow" if record.levelno >= logging.WARNING else "dim"
        console.print(record.getMessage(), style=style, soft_wrap=True)


@contextlib.contextmanager
def _messages(speaks: bool) -> Iterator[None]:
    log, handler = logging.getLogger("zoo"), ToConsole()
    before = log.level
    log.setLevel(logging.INFO if speaks else logging.ERROR)
    log.addHandler(handler)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        log.removeHandler(handler)
        log.setLevel(before)


def _answer(work: Callable[[], Reply], as_json: bool) -> None:
    speaks = os.environ.get("RANK", "0") == "0"  # Under torchrun, the first process does.
    try:
        with _messages(speaks):
            reply = work()
    except (ZooError, OSError) as error:
        reply = Reply(None, [], [str(error)])
    except KeyboardInterrupt:
        raise typer.Exit(130) from None
    if speaks and as_json and reply.document is not None:
        print(json.dumps(reply.document, indent=1))
    elif speaks:
        print_views(reply.views)
    for message in reply.errors:
        print(f"Error: {printable(message)}", file=sys.stderr)
    if reply.errors:
        raise typer.Exit(2)
    if reply.then:
        sys.stdout.flush()
        with _messages(speaks), contextlib.suppress(KeyboardInterrupt):
            reply.then()


def add_command(group: typer.Typer, name: str, run: Callable[..., Reply]) -> None:
    """A first parameter of the type `ModelOptions` becomes all of that class's options.

    A `*words` one gets the arguments as typed, so that typer has none to convert.
    """
    keyword = inspect.Parameter.KEYWORD_ONLY
    own = list(inspect.signature(run).parameters.values())
    takes_model = bool(own) and own[0].annotation is ModelOptions
    takes_words = bool(own) and own[0].kind is inspect.Parameter.VAR_POSITIONAL
    shared = inspect.signature(ModelOptions).parameters if takes_model else {}
    parameters = [
        *shared.values(),
        *(own[1:] if takes_model or takes_words else own),
        inspect.Parameter("context", keyword, annotation=typer.Context),
        inspect.Parameter("as_json", keyword, default=False, annotation=Json),
    ]

    @functools.wraps(run)
    def command(context: typer.Context, as_json: bool, **options: Any) -> None:
        model = [ModelOptions(**{key: options.pop(key) for key in shared})] if takes_model else []
        _answer(functools.partial(run, *model, *context.args, **options), as_json)

    signature = inspect.Signature([parameter.replace(kind=keyword) for parameter in parameters])
    vars(command)["__signature__"] = signature
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    # A preset's own `--no-…` flags are not known until the preset is read.
    settings = {"ignore_unknown_options": takes_model, "allow_extra_args": takes_words, **QUICK}
    usage = f"[OPTIONS] [{own[0].name.upper()}]..." if takes_words else "[OPTIONS]"
    group.command(name, context_settings=settings, options_metavar=usage)(command)
