"""The statements that a job can run: those that its entry points name, and whatever importing their modules does."""

from collections.abc import Iterable
from itertools import pairwise

from vos_core.digests import digest
from vos_core.jobs.stages import UNKEYED
from vos_core.jobs.trick_scopes import TRICK_SCOPES
from vos_core.study.known_names import is_among, prefixes
from vos_core.study.sources import Module, Sources
from vos_core.study.statements import Statement, is_familiar, statements_by_name, statements_of


class Reach:
    def __init__(
        self, sources: Sources, keeps_prose: bool, entries: Iterable[str], whole: Iterable[Module] = ()
    ) -> None:
        """`entries` are dotted paths. All of the modules in `whole` is taken to be used."""
        self.sources, self.keeps_prose = sources, keeps_prose
        self.modules: dict[str, Module] = {}  # all that the job imports, bookkeeping aside
        self.statements: set[Statement] = set()
        self.is_dynamic = False  # whether it may use definitions that it does not name
        self._followed: set[str] = set()
        self._imported: set[str] = set()
        self._packages: set[str] = set()  # with the folders of modules that have no __init__.py
        self._entries = list(entries)
        self._waiting: list[Statement] = []
        self._held_back: set[str] = set()  # tricks, until it is known that the job can build what they suit
        for module in whole:
            self._run(module)
            self._waiting += statements_of(module)
        for path in self._entries:
            self._follow(path)
        self._spread()
        while tricks := [path for path in self._held_back - self._followed if self._is_in_scope(path)]:
            for path in tricks:
                self._follow(path)
            self._spread()
        while rest := [statement for statement in self._used_unnamed() if statement not in self.statements]:
            self._waiting += rest
            self._spread()

    def digest(self) -> str:
        """Order counts, since a later statement may replace what an earlier one made."""
        ours = [module for _, module in sorted(self.modules.items()) if module.is_ours]
        ordered = [*(statement for module in ours for statement in statements_of(module)), *self._users_in_order()]
        keyed = (statement for statement in ordered if statement in self.statements)
        meanings = ((statement.module.name, statement.meaning(self.keeps_prose)) for statement in keyed)
        return digest([self._entries, [(name, meaning.digest) for name, meaning in meanings if meaning.tokens]])

    def _spread(self) -> None:
        while self._waiting:
            if (statement := self._waiting.pop()) in self.statements:
                continue
            self.statements.add(statement)
            meaning = statement.meaning(self.keeps_prose)
            self.is_dynamic |= statement.is_dynamic or self._has_a_strange_base(statement)
            for path in meaning.imports:
                self._import(path)
            for name in meaning.names:
                self._look_up(statement.module, name)

    def _import(self, path: str) -> None:
        for name in prefixes(path):
            if name not in self._imported:
                self._imported.add(name)
                if module := self._module(name):
                    self._run(module)

    def _run(self, module: Module) -> None:
        self.modules[module.name] = module
        self._packages.update(prefixes(module.name))
        for statement in statements_of(module):
            if self._acts_on_import(statement):
                self._waiting.append(statement)
            for path in statement.imports:
                self._import(path)

    def _acts_on_import(self, statement: Statement) -> bool:
        libraries = [] if statement.module.is_ours else [*statement.imports, *statement.bases]
        return statement.has_effects or any(map(self._is_strange, libraries))

    def _follow(self, path: str) -> None:
        """A dotted path may lead into several modules, and a name may be bound several times: all of them count."""
        if path in self._followed or is_among(path, UNKEYED):
            return
        self._import(path)
        if path in TRICK_SCOPES and not self._is_in_scope(path):
            self._held_back.add(path)
            return
        self._followed.add(path)
        if path in self._packages and not self._is_shadowed(path):  # a module as a value, as in getattr(module, name)
            self.is_dynamic = True
        for name, longer in pairwise(prefixes(path)):
            if module := self.modules.get(name):
                is_found = self._look_up(module, path.removeprefix(f"{name}.")) or longer in self._packages
                if not is_found and (longer.endswith(".__dict__") or "__getattr__" in module.definitions):
                    self.is_dynamic = True

    def _look_up(self, module: Module, name: str) -> bool:
        """Follows a dotted name as the module sees it. Returns whether the module itself binds that."""
        first, dot, rest = name.partition(".")
        statements = statements_by_name(module).get(first, [])
        self._waiting += statements
        for origin in module.imports.get(first, []):
            self._follow(f"{origin}{dot}{rest}")
        # A package may import all of its own submodule, and following the whole name there would never end.
        starred = first if f"{module.name}.{first}" in self._packages else name
        for origin in module.imports.get("*", []):
            self._follow(f"{origin}.{starred}")
            self._follow(f"{origin}.__all__")
        return bool(statements)

    def _is_in_scope(self, trick: str) -> bool:
        """A user's code may build any layer, in ways that no name shows."""
        return TRICK_SCOPES[trick] in self.modules or not all(module.is_ours for module in self.modules.values())

    def _used_unnamed(self) -> list[Statement]:
        """Where names no longer tell what counts. Any of a user's statements may set off a lazy import's effects."""
        statements = [statement for module in self.modules.values() for statement in statements_of(module)]
        if self.is_dynamic:
            return statements
        users = [statement for statement in statements if not statement.module.is_ours]
        defers_effects = any(each.defers_imports for each in users) and any(map(self._acts_on_import, users))
        return users if defers_effects else []

    def _users_in_order(self) -> list[Statement]:
        """As Python runs them: a module's statements come in the place where it is first imported."""
        ordered: list[Statement] = []
        waiting = {name: module for name, module in self.modules.items() if not module.is_ours}

        def run(paths: Iterable[str]) -> None:
            for name in (name for path in paths for name in prefixes(path)):
                for statement in statements_of(waiting.pop(name)) if name in waiting else ():
                    run(statement.imports)
                    ordered.append(statement)

        run([*self._entries, *sorted(waiting)])
        return ordered

    def _module(self, name: str) -> Module | None:
        return None if is_among(name, UNKEYED) else self.sources.module(name)

    def _is_shadowed(self, path: str) -> bool:
        """As `package.blur` is after `from .blur import blur`."""
        package, _, name = path.rpartition(".")
        parent = self.modules.get(package)
        return parent is not None and set(parent.imports.get(name, [])) == {f"{path}.{name}"}

    def _is_strange(self, path: str) -> bool:
        """Whether it lies in a library of which nothing is known, and which may do anything on import."""
        return not is_familiar(path) and not any(map(self.sources.module, prefixes(path)))

    def _has_a_strange_base(self, statement: Statement) -> bool:
        """Such a library may list its subclasses, and later make one by its name."""
        return not statement.module.is_ours and any(map(self._is_strange, statement.bases))
