"""Finding an image by its name as a table gives it."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from zoo.data.images import images_in
from zoo.errors import ZooError, listing


class Names:
    """Finds a name as people type it: in any case, with or without its folder or its extension."""

    def __init__(self, names: Iterable[str]) -> None:
        self.exact = set(names)
        self.loose: list[dict[str, list[str]]] = [defaultdict(list) for _ in range(3)]
        for name in sorted(self.exact):
            path = self._plain(name)
            for table, key in zip(self.loose, (path.as_posix(), path.name, path.stem), strict=True):
                table[key].append(name)

    @staticmethod
    def _plain(name: str) -> PureWindowsPath:
        return PureWindowsPath(" ".join(unicodedata.normalize("NFC", name).casefold().split()))

    def matching(self, name: str) -> list[str]:
        if name in self.exact:
            return [name]
        path = self._plain(name)
        keys = (path.as_posix(), path.name, path.name)
        return next((t[key] for t, key in zip(self.loose, keys, strict=True) if key in t), [])

    def find(self, name: str) -> str | None:
        found = self.matching(name)
        if len(found) > 1:
            raise ZooError(f"'{name}' could be any of {listing(found)}. Give its full name.")
        return found[0] if found else None


class ImageFolder(Names):
    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise ZooError(f"There is no folder of images at {root}.")
        self.root = root
        super().__init__(path.relative_to(root).as_posix() for path in images_in(root))
