"""How to read an object of a payload. A publisher repeats a few sets of keys, so each is worked out once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from scripts.formats.sheets import name_key
from scripts.plant.ingest.payloads import keys
from scripts.plant.ingest.payloads.roles import Known, Role, guesses

Node = Mapping[str, object]


@dataclass(frozen=True, slots=True)
class Layout:
    """The keys that play each part."""

    content: tuple[tuple[str, str, bool], ...]  # each with what it adds to the name, and whether it holds fields
    names: tuple[str, ...]
    labels: str | None
    time: str | None
    day: str | None
    quality: str | None
    is_opc_ua: bool  # that quality
    unit: str | None
    lacks_its_value: bool  # it has a quality, and nothing that this could be of

    @classmethod
    def of(cls, spelt: Sequence[str], roles: Sequence[Role]) -> "Layout":
        def having(*wanted: Role) -> list[str]:
            return [key for key, role in zip(spelt, roles, strict=True) if role in wanted]

        def best(role: Role, order: Sequence[str] = ()) -> str | None:
            places = {name: place for place, name in enumerate(order)}
            return min(having(role), key=lambda key: places.get(name_key(key), -1), default=None)

        own, fields = having(Role.VALUE)[:1], having(Role.FIELDS)
        unnamed = {*own, *fields, *having(Role.WRAPPER)}
        content = having(Role.CONTENT, Role.WRAPPER, Role.VALUE, Role.FIELDS)
        quality = best(Role.QUALITY, [*keys.QUALITIES, *keys.VALUE_QUALITIES])
        return cls(
            content=tuple((key, "" if key in unnamed else f"/{key}", key in fields) for key in content),
            names=tuple(sorted(having(Role.NAME), key=_widest_first)),
            labels=best(Role.LABELS),
            time=best(Role.TIME, keys.ALL_TIMES),
            day=best(Role.DAY),
            quality=quality,
            is_opc_ua=name_key(quality or "").startswith("status"),
            unit=best(Role.UNIT) if own or len(content) == 1 else None,
            lacks_its_value=quality is not None and not content,
        )


def _widest_first(key: str) -> tuple[bool, bool, str]:
    """An order that does not depend on the payload's, which may vary."""
    name = name_key(key)
    is_of_a_value = name in ("name", "displayname", *keys.IDS) or bool(keys.VALUE_NAMES.fullmatch(name))
    return is_of_a_value, name not in ("site", "siteid", "location", "publisherid"), name


class Form:
    """The objects with one set of keys."""

    def __init__(self, spelt: tuple[str, ...], known: Known, are_fields: bool) -> None:
        self._spelt, self._guesses = spelt, guesses(spelt, known, are_fields)
        self._tests = [(key, guess.test) for key, guess in zip(spelt, self._guesses, strict=True) if guess.test]
        self._layouts: dict[tuple[bool, ...], Layout] = {}
        self.about = () if are_fields else tuple(key for key in spelt if name_key(key) in keys.ABOUT)
        self.message_type = "MessageType" if "MessageType" in spelt else None

    def layout_of(self, node: Node) -> Layout:
        passed = tuple([test(node[key]) for key, test in self._tests])
        if (layout := self._layouts.get(passed)) is None:
            failed = {key for (key, _), passes in zip(self._tests, passed, strict=True) if not passes}
            pairs = zip(self._spelt, self._guesses, strict=True)
            roles = [guess.otherwise if key in failed else guess.role for key, guess in pairs]
            layout = self._layouts[passed] = Layout.of(self._spelt, roles)
        return layout
