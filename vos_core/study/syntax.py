"""What Python source means: its syntax tree, less all that cannot change a result. Nothing is imported to find that."""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import cache

from vos_core.digests import digest
from vos_core.study.known_names import HARMLESS, HARMLESS_METHODS, LOGGING_METHODS, SETTING, is_among
from vos_core.study.sources import Module, dotted, parse, statements_in

Function = ast.FunctionDef | ast.AsyncFunctionDef

WORD = re.compile(r"(?<!\S)[A-Za-z']{2,}[.,:;]?(?!\S)")
TAKES_PATTERNS = frozenset(["re", "einops", "torch.einsum", "numpy.einsum"])


@cache
def source_digest(source: bytes) -> str:
    """Of a whole file, with its messages: only comments, docstrings and formatting are left out."""
    tokens = Tokens()
    tokens.add(parse(source))
    return digest(tokens.tokens)


class Tokens:
    """A syntax tree as a list. Empty fields are left out, since those are where Python versions differ."""

    def __init__(self) -> None:
        self.tokens: list[str] = []

    def add(self, node: object) -> None:
        if isinstance(node, list):
            for item in node:
                if not is_docstring(item):
                    self.add(item)
        elif isinstance(node, ast.JoinedStr):
            parts = [part for part in node.values if not (isinstance(part, ast.Constant) and part.value == "")]
            self.add_fields(node, values=parts)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            self.add_fields(node, is_lazy=node.is_lazy or None)
        elif isinstance(node, ast.AST):
            self.add_fields(node)
        else:
            self.tokens.append(ascii(node))

    def add_fields(self, node: ast.AST, **instead: object) -> None:
        tokens = self.tokens
        tokens.append(f"({type(node).__name__}")
        for name in node._fields:
            if (value := instead[name] if name in instead else getattr(node, name, None)) is not None:
                tokens.append(f"{name}=")
                length = len(tokens)
                self.add(value)
                if len(tokens) == length:
                    tokens.pop()
        tokens.append(")")


class Meaning(Tokens):
    """One top-level statement, less its messages, help texts and annotations; and what the rest of it names."""

    def __init__(self, module: Module, statement: ast.stmt, drops_prose: bool) -> None:
        super().__init__()
        self.module, self.drops_prose = module, drops_prose
        self.names: set[str] = set()  # dotted, and looked up in the module
        self.attributes: set[str] = set()
        self.imports: list[str] = []
        self._locals: frozenset[str] = frozenset()
        self._in_class_body = False
        self.add(statement)
        self.digest = digest(self.tokens)

    def add(self, node: object) -> None:
        match node:
            case ast.Name() | ast.Attribute():
                self._add_name(node)
            case ast.Constant() | ast.JoinedStr() if self.drops_prose and is_prose(node):
                self.tokens.append("prose")
            case ast.Call():
                self._add_call(node)
            case ast.Expr(value=ast.Call() as call) if self._is_message(call):
                self.add(list(side_effects(self.module, [*call.args, *call.keywords])))
            case ast.Raise(exc=ast.Call() as call) if self.module.is_ours or self._is_exception(call):
                self.add_fields(node, exc=call.func)
            case ast.Assert():
                self.add_fields(node, msg=None)
            case ast.Pass():
                pass
            case ast.AnnAssign() if not self._in_class_body:  # there it makes a field, or gives a setting its type
                self.add([ast.Assign([node.target], node.value)] if node.value else [])
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
                self._add_function(node)
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                self.add(node.generators[0].iter)  # the one part that is evaluated outside it
                self._add_scope(node, (name for loop in node.generators for name in assigned(loop.target)))
            case ast.ClassDef():
                outer, self._in_class_body = self._in_class_body, True
                self.add_fields(node)
                self._in_class_body = outer
            case ast.Import() | ast.ImportFrom():
                self.imports += self.module.paths_imported(node)
                super().add(node)
            case ast.Compare() | ast.MatchValue():
                self._add_with_prose(node)
            case _:
                super().add(node)

    def _add_name(self, node: ast.Name | ast.Attribute) -> None:
        if name := dotted(node):
            self.tokens.append(f"({name})")
            first, *attributes = name.split(".")
            self.attributes.update(attributes)
            if first not in self._locals:
                self.names.add(name)
        elif isinstance(node, ast.Attribute):
            self.attributes.add(node.attr)
            if node.attr == "split":
                self._add_with_prose(node)
            else:
                self.add_fields(node)

    def _add_call(self, call: ast.Call) -> None:
        called = self.module.path_of(call.func)
        if called == SETTING:
            keywords = [keyword for keyword in call.keywords if keyword.arg != "help"]
            is_unpacked = any(isinstance(argument, ast.Starred) for argument in call.args)
            self.add_fields(call, args=call.args if is_unpacked else call.args[:1], keywords=keywords)
        elif self.module.is_ours and self._is_exception(call):
            self.add(call.func)
        elif is_among(called, TAKES_PATTERNS):
            self._add_with_prose(call)
        else:
            self.add_fields(call)

    def _add_function(self, node: Function | ast.Lambda) -> None:
        arguments, decorators = node.args, getattr(node, "decorator_list", [])
        self.add_fields(arguments, posonlyargs=None, args=None, vararg=None, kwonlyargs=None, kwarg=None)  # defaults
        self.add(decorators)
        if not self.module.is_ours and not all(is_harmless(self.module, decorator) for decorator in decorators):
            self.add([arguments, getattr(node, "returns", None)])  # torch.jit.script, for one, reads annotations
        starred = [[parameter] if parameter else [] for parameter in (arguments.vararg, arguments.kwarg)]
        kinds = [arguments.posonlyargs, arguments.args, arguments.kwonlyargs, *starred]
        parameters = [[parameter.arg for parameter in kind] for kind in kinds]
        names = {*(name for kind in parameters for name in kind), *local_names(node)}
        for inner in () if isinstance(node, ast.Lambda) else statements_in(node):
            if isinstance(inner, ast.Import | ast.ImportFrom):  # a variable that may stand for what is imported
                names -= {name for name, _ in self.module.bindings(inner)}
        self._add_scope(node, names, args=ascii(parameters), returns=None, decorator_list=None)

    def _add_scope(self, node: ast.AST, names: Iterable[str], **instead: object) -> None:
        outer = self._locals, self._in_class_body
        self._locals = self._locals.union(names) - self.module.declared_global
        self._in_class_body = False
        self.add_fields(node, **instead)
        self._locals, self._in_class_body = outer

    def _add_with_prose(self, node: ast.AST) -> None:
        outer, self.drops_prose = self.drops_prose, False
        self.add_fields(node)
        self.drops_prose = outer

    def _is_exception(self, call: ast.Call) -> bool:
        """A user's exception of another name may carry a result, as StopIteration does."""
        return self.module.path_of(call.func).endswith(("Error", "Exception"))

    def _is_message(self, call: ast.Call) -> bool:
        called = self.module.path_of(call.func)
        if called == "builtins.print":
            files = [keyword.value for keyword in call.keywords if keyword.arg in ("file", None)]
            return all(self.module.path_of(file) in ("sys.stdout", "sys.stderr") for file in files)
        owner, _, method = called.rpartition(".")
        return method in LOGGING_METHODS and (owner in ("logging", "warnings") or self._is_logger(owner))

    def _is_logger(self, path: str) -> bool:
        statements = self.module.definitions.get(path.removeprefix(f"{self.module.name}."), [])
        makers = {self.module.path_of(getattr(getattr(each, "value", None), "func", each)) for each in statements}
        return makers == {"logging.getLogger"}


def is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def is_prose(node: ast.Constant | ast.JoinedStr) -> bool:
    """Three words or more. Names, keys and modes are shorter."""
    parts = node.values if isinstance(node, ast.JoinedStr) else [node]
    texts = [part.value for part in parts if isinstance(part, ast.Constant) and isinstance(part.value, str)]
    return len(WORD.findall(" ".join(texts))) >= 3


def is_harmless(module: Module, called: ast.expr) -> bool:
    """Whether calling this, or decorating with it, is known to do nothing but give a value."""
    if isinstance(called, ast.Call):  # a decorator with arguments
        return is_harmless(module, called.func)
    if is_among(module.path_of(called), HARMLESS):
        return True
    is_imported = (dotted(called) or "").partition(".")[0] in module.imports
    return isinstance(called, ast.Attribute) and called.attr in HARMLESS_METHODS and not is_imported


def side_effects(module: Module, nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The parts of these expressions that may do more than give a value, as a call that draws a random number does."""
    for node in nodes:
        is_unknown_call = isinstance(node, ast.Call) and not is_harmless(module, node.func)
        if is_unknown_call or isinstance(node, ast.NamedExpr | ast.Yield | ast.YieldFrom | ast.Await):
            yield node
        else:
            yield from side_effects(module, [node.args] if isinstance(node, ast.Lambda) else ast.iter_child_nodes(node))


def assigned(target: ast.expr) -> Iterator[str]:
    if isinstance(target, ast.Name):
        yield target.id
    elif isinstance(target, ast.Starred):
        yield from assigned(target.value)
    elif isinstance(target, ast.Tuple | ast.List):
        yield from (name for part in target.elts for name in assigned(part))


def local_names(block: ast.AST) -> Iterator[str]:
    """Those that its statements assign. Any that this misses is taken for the module's, which only widens a key."""
    for field in ("body", "orelse"):
        statements = getattr(block, field, None)
        for statement in statements if isinstance(statements, list) else ():
            if isinstance(statement, ast.Assign):
                yield from (name for target in statement.targets for name in assigned(target))
            elif isinstance(statement, ast.AnnAssign | ast.For):
                yield from assigned(statement.target)
            if not isinstance(statement, Function | ast.ClassDef):
                yield from local_names(statement)
