"""Noticing that a module's weights have changed since a faster copy was made of it."""

from torch import Tensor, nn


class Watch:
    """Sees what was replaced or written in place, as by `load_state_dict` or an optimiser."""

    def __init__(self, module: nn.Module) -> None:
        self._seen = [
            (table, name, member, _writes(member))
            for part in module.modules()
            for table in (part._parameters, part._buffers, part._modules)
            for name, member in table.items()
        ]

    @property
    def changed(self) -> bool:
        return any(
            table.get(name) is not member or _writes(member) != writes
            for table, name, member, writes in self._seen
        )


def _writes(member: object) -> int:
    return member._version if isinstance(member, Tensor) and not member.is_inference() else 0
