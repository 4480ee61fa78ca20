"""The end of a turn that went well, where its declared returns are checked."""

from hookline.core.snapshots import Status
from hookline.definitions.signatures import signature_faults
from hookline_runtime.machine.context import Context
from hookline_runtime.machine.tools.workspace import named_files


async def complete(context: Context) -> None:
    session, snapshot = context.session, context.session.snapshot
    values = session.variables()
    # A child's caller is told what is unset, and decides what to make of that.
    returns = [each for each in context.returns if each.name in values or not snapshot.lineage]
    contents = await named_files(context, returns, values)
    sizes = {path: len(content) for path, content in contents.items()}
    if faults := signature_faults(returns, values, session.now, sizes):
        context.reject("invalid-return", f"declared return: {'; '.join(faults)}")
        return
    snapshot.returns = [entry.name for entry in returns]
    if snapshot.lineage:
        snapshot.handed_back = {
            entry.name: session.keep(contents[values[entry.name].removeprefix("/")])
            for entry in returns
            if entry.type == "file"
        }
    session.finish(Status.COMPLETED)
