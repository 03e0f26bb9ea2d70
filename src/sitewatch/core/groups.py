"""Disjoint sets."""


class Groups:
    """Indices, each alone at first."""

    def __init__(self, count: int) -> None:
        self._of = [[index] for index in range(count)]

    def merge(self, first: int, second: int) -> None:
        smaller, larger = sorted((self._of[first], self._of[second]), key=len)
        if smaller is not larger:
            larger += smaller
            for index in smaller:
                self._of[index] = larger

    def listed(self) -> list[list[int]]:
        return sorted(sorted(group) for index, group in enumerate(self._of) if group[0] == index)
