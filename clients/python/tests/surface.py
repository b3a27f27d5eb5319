"""Prints the installed package's public surface, and fails if a part of it has no documentation.

In the snapshot, a line that changes or goes is a break; a new one is not.
"""

import ast
import importlib
import inspect
import pkgutil
import sys
import types
import typing
from importlib import metadata

import cairnfs
from cairnfs._transport.methods import Awaiting, listing, operation

PROTOCOLS = {"__enter__", "__aenter__", "__iter__", "__aiter__"}
ADAPTERS = ["anthropic", "deepagents", "langchain", "openai_agents", "pydantic_ai", "turns"]
GENERATED = {"cairnfs.models", "cairnfs.options"}
BUILT_BY_USERS = {"cairnfs.errors", *(f"cairnfs.{name}" for name in ADAPTERS)}


def show(hint):
    """A type with its aliases resolved, in words that do not depend on Python's version."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return " | ".join(map(show, arguments))
    if origin:
        return f"{show(origin)}{show(list(arguments))}"
    if isinstance(hint, list):
        return f"[{', '.join(map(show, hint))}]"
    if isinstance(hint, typing.TypeVar):
        return "Self"
    words = {Ellipsis: "...", type(None): "None"}
    return words.get(hint) or getattr(hint, "__name__", str(hint))


class Text(str):
    __repr__ = str.__str__


def signature(function, result=show):
    found = inspect.signature(function)
    parameters = [
        p if p.annotation is p.empty else p.replace(annotation=Text(show(p.annotation)))
        for p in found.parameters.values()
        if p.name != "self"
    ]
    returned = Text(result(found.return_annotation))
    return found.replace(parameters=parameters, return_annotation=returned)


def describe(owner, name, member):
    """A method as its caller sees it."""
    function, awaited = getattr(owner, name), issubclass(owner, Awaiting)
    if isinstance(member, property):
        return f"property {name}{signature(member.fget)}"
    if isinstance(member, operation):
        shape = signature(function, lambda plan: show(typing.get_args(plan)[-1]))
        return f"{'async ' * awaited}def {name}{shape}"
    if isinstance(member, listing):

        def items(pages):
            page = typing.get_args(typing.get_args(pages)[-1])[-1]
            [item] = typing.get_args(typing.get_args(page)[0])
            return f"{'Async' * awaited}Iterator[{show(item)}]"

        return f"def {name}{signature(function, items)}"
    prefix = "with " * hasattr(function, "__wrapped__")
    prefix += "async " * inspect.iscoroutinefunction(function)
    return f"{prefix}def {name}{signature(function)}"


def assignments(owner):
    """The names that a class or module assigns, each with the string that follows it."""
    tree = ast.parse(inspect.getsource(owner))
    body = tree.body if inspect.ismodule(owner) else tree.body[0].body
    for node, after in zip(body, [*body[1:], None], strict=True):
        if isinstance(node, ast.Assign | ast.AnnAssign):
            name = ast.unparse(node.target if isinstance(node, ast.AnnAssign) else node.targets[0])
            if not name.startswith("_"):
                yield name, after.value.value if isinstance(after, ast.Expr) else None


def members(cls):
    found = {}
    ours = [base for base in reversed(cls.__mro__) if base.__module__.startswith("cairnfs")]
    for base in ours:
        for name, doc in assignments(base):
            hint = typing.get_type_hints(cls).get(name)
            text = f"{name}: {show(hint)}" if hint else f"{name} = {getattr(cls, name)!r}"
            found[name] = text, doc or found.get(name, (None, None))[1]
        for name, member in vars(base).items():
            if name in PROTOCOLS:
                found[name] = name, "the language's"
            elif name == "__init__" and cls.__module__ in BUILT_BY_USERS:
                found[name] = describe(cls, name, member), cls.__doc__
            elif not name.startswith("_") and hasattr(member, "__get__"):
                found[name] = describe(cls, name, member), inspect.getdoc(getattr(cls, name))
    return [found[name] for name in sorted(found)]


def is_public(cls):
    return cls is not object and not cls.__module__.startswith("cairnfs._")


def lines(module):
    yield module.__name__, "module", module.__doc__
    constants = dict(assignments(module))
    own = [n for n, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__]
    for name in sorted(getattr(module, "__all__", [*own, *constants])):
        item, owner = getattr(module, name), f"{module.__name__}.{name}"
        if name in constants:
            yield owner, f"= {show(item)}", constants[name]
        elif inspect.isfunction(item):
            yield owner, f"def {name}{signature(item)}", item.__doc__
        elif inspect.isclass(item):
            bases = [base.__name__ for base in item.__bases__ if is_public(base)]
            doc = ast.get_docstring(ast.parse(inspect.getsource(item)).body[0])
            yield owner, f"class({', '.join(bases)})", doc
            inherited = [
                line for base in item.__bases__ if is_public(base) for line in members(base)
            ]
            yield from ((owner, *line) for line in members(item) if line not in inherited)


undocumented = []
names = sorted(found.name for found in pkgutil.iter_modules(cairnfs.__path__))
modules = [importlib.import_module(f"cairnfs.{name}") for name in names if name[0] != "_"]
package = metadata.distribution("cairnfs")
print("extras:", *sorted(package.metadata.get_all("Provides-Extra")))
print("programs:", *sorted(file.name for file in package.files if file.parent.name == "bin"))
for module in [cairnfs, *modules]:
    for owner, text, doc in lines(module):
        print(f"{owner}: {text}")
        if not doc and module.__name__ not in GENERATED:
            undocumented.append(f"{owner}: {text}")
sys.exit("\n".join(["Not documented:", *undocumented]) if undocumented else 0)
