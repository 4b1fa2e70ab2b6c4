"""In an Inspect task, the solver, the model and its settings are the agent, with all they use."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from gate.suite.runners.blending import Files, Parts, cannot_split
from gate.suite.runners.blending.python import Block, Shared, free_names, merge, parameters, same
from gate.suite.runners.blending.references import edits_to_agent

_AGENT_ARGUMENTS = {"solver", "plan", "model", "config", "approval"} | {
    f"{kind}_limit" for kind in ("message", "token", "turn", "time", "working", "cost")
}
_POSITIONAL = ("dataset", "setup", "solver", "cleanup", "scorer")
# These register under a name, which `--solver` or `--model` may give.
_AGENT_DECORATORS = {"solver", "agent", "modelapi"}
_TASK = re.compile(rb"^\s*@(?:\w+\.)*task\b", re.MULTILINE)


@dataclass
class _Task:
    """A `@task` function that ends in `return Task(...)`."""

    node: ast.FunctionDef
    call: ast.Call
    steps: Block
    agent: list[ast.keyword]
    tests: list[ast.keyword]

    def uses(self, arguments: list[ast.keyword]) -> set[str]:
        """The parameters and outer names behind some of the arguments."""
        own = {name for statement in self.steps.statements for name in statement.defines}
        return self.steps.reach(free_names(*arguments)) - (own - parameters(self.node.args))

    def outer(self, arguments: list[ast.keyword]) -> set[str]:
        used, defaults = self.uses(arguments), _defaults(self.node)
        given = [default for name, default in defaults.items() if name in used and default]
        return (used - parameters(self.node.args)) | free_names(*given)

    def code(self, arguments: list[ast.keyword]) -> list[str]:
        steps = self.steps.defining(self.steps.reach(free_names(*arguments)))
        used = self.uses(arguments)
        given = [value for name, value in _defaults(self.node).items() if name in used and value]
        return [*map(ast.unparse, [*given, *arguments]), *(step.code for step in steps)]


@dataclass
class _Module:
    body: list[ast.stmt]
    tasks: dict[str, _Task] = field(default_factory=dict)
    opaque: set[str] = field(default_factory=set)
    """Tasks that are built in another way. All that they use counts as both agent and tests."""
    registered: set[str] = field(default_factory=set)

    @property
    def rest(self) -> Block:
        return Block(node for node in self.body if getattr(node, "name", "") not in self.tasks)

    def agent_names(self) -> set[str]:
        found = (task.outer(task.agent) for task in self.tasks.values())
        return self.registered.union(self.opaque, *found)

    def test_names(self) -> set[str]:
        return self.opaque.union(*(task.outer(task.tests) for task in self.tasks.values()))


def task_files(files: Files) -> list[str]:
    return [path for path in files if path.endswith(".py") and _TASK.search(files[path])]


def blend(path: str, suite: bytes, agent: bytes) -> bytes:
    if suite == agent or not path.endswith(".py") or not _TASK.search(suite):
        return suite
    try:
        old, new = _parse(suite), _parse(agent)
        body = _merge_modules(old, new)
    except Shared as shared:
        raise cannot_split(path, str(shared)) from None
    return suite if same(body, _parse(suite).body) else _source(body)


def agent_edits(
    changed: Sequence[str], suite: Files, agent: Files, command: str
) -> dict[str, bytes | None]:
    def split(path: str, by_agent: list[str], by_tests: list[str]) -> bytes | None:
        """A module that holds, say, a solver and a scorer."""
        if not path.endswith(".py"):
            return None
        words = (set(re.findall(r"\w+", " ".join(texts))) for texts in (by_agent, by_tests))
        try:
            old, new = _parse(suite[path]), _parse(agent[path])
            body = merge(old.rest, new.rest, next(words) | new.registered, next(words))
        except Shared as shared:
            raise cannot_split(path, str(shared)) from None
        return suite[path] if same(body, old.body) else _source(body)

    return edits_to_agent(changed, suite, agent, lambda files: _parts(files, command), split)


def _parts(files: Files, command: str) -> Parts:
    found = Parts({"": command})
    for path in task_files(files):
        try:
            module = _parse(files[path])
        except Shared:
            continue  # `blend` refuses it, if it was edited.
        rest, tasks = module.rest, module.tasks.values()
        agent = [line for task in tasks for line in task.code(task.agent)]
        tests = [line for task in tasks for line in task.code(task.tests)]
        agent += [s.code for s in rest.defining(rest.reach(module.agent_names()))]
        tests += [s.code for s in rest.defining(rest.reach(module.test_names()))]
        found.agent[path], found.tests[path] = "\n".join(agent), "\n".join(tests)
    return found


def _merge_modules(old: _Module, new: _Module) -> list[ast.stmt]:
    tests = old.test_names()
    if reused := (old.rest.reach(tests) | new.rest.reach(new.agent_names())) & set(old.tasks):
        # One task that is built from another cannot be split by itself.
        for module in (old, new):
            module.opaque |= {name for name in reused if module.tasks.pop(name, None)}
        return _merge_modules(old, new)
    added = [task for name, task in new.tasks.items() if name not in old.tasks]
    agent = new.registered | old.registered | old.opaque
    functions = []
    for name, task in old.tasks.items():
        edited = new.tasks.get(name, task)
        if name in new.opaque:
            raise Shared(f"`{name}` no longer ends in a plain `return Task(...)`")
        unmatched = all(other.code(other.agent) != task.code(task.agent) for other in added)
        if edited is task and (added or new.opaque - old.opaque) and unmatched:
            raise Shared(f"`{name}` is gone, and a new task with another solver may stand for it")
        agent |= edited.outer(edited.agent)
        functions.append(_merge_task(task, edited))
        # Decorators and annotations are evaluated when the function is defined.
        agent |= free_names(functions[-1].args) - tests
    if old.opaque & set(new.tasks):
        raise Shared(f"`{min(old.opaque & set(new.tasks))}` did not end in a plain `Task(...)`")
    return [*merge(old.rest, new.rest, agent, tests), *functions]


def _merge_task(old: _Task, new: _Task) -> ast.FunctionDef:
    if old.code(old.agent) == new.code(new.agent):
        return old.node
    before, after = (
        {name: value and ast.unparse(value) for name, value in _defaults(task.node).items()}
        for task in (old, new)
    )
    edited = {n for n in before.keys() | after.keys() if before.get(n, 0) != after.get(n, 0)}
    if edited & new.uses(new.agent):
        if both := edited & old.uses(old.tests):
            raise Shared(f"both of them depend on the parameters, among them `{min(both)}`")
        old.node.args = new.node.args
    steps = merge(old.steps, new.steps, free_names(*new.agent), free_names(*old.tests))
    call = ast.Call(old.call.func, [], [*old.tests, *new.agent])
    old.node.body = [*steps, ast.Return(call)]
    return old.node


def _parse(source: bytes) -> _Module:
    try:
        module = _Module(ast.parse(source).body)
    except (SyntaxError, ValueError, RecursionError) as error:
        raise Shared(f"one version of it does not parse ({error})") from None
    for node in module.body:
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            continue
        decorators = {_called(decorator) for decorator in node.decorator_list}
        if decorators & _AGENT_DECORATORS:
            module.registered.add(node.name)
        elif "task" in decorators and (task := _as_task(node)):
            module.tasks[node.name] = task
        elif "task" in decorators:
            module.opaque.add(node.name)
    return module


def _as_task(node: ast.stmt) -> _Task | None:
    if not isinstance(node, ast.FunctionDef) or not isinstance(last := node.body[-1], ast.Return):
        return None
    call, steps = last.value, node.body[:-1]
    if not isinstance(call, ast.Call) or _called(call) != "Task":
        return None
    arguments = [*map(ast.keyword, _POSITIONAL, call.args), *call.keywords]
    unpacks = any(a.arg is None or isinstance(a.value, ast.Starred) for a in arguments)
    others = (inner for step in steps for inner in ast.walk(step) if isinstance(inner, ast.Call))
    if unpacks or len(call.args) > len(_POSITIONAL) or "Task" in map(_called, others):
        return None
    agent = [argument for argument in arguments if argument.arg in _AGENT_ARGUMENTS]
    tests = [argument for argument in arguments if argument not in agent]
    return _Task(node, call, Block(steps), agent, tests)


def _called(node: ast.expr) -> str:
    return ast.unparse(node.func if isinstance(node, ast.Call) else node).rpartition(".")[2]


def _defaults(node: ast.FunctionDef) -> dict[str, ast.expr | None]:
    arguments = node.args
    positional = [*arguments.posonlyargs, *arguments.args]
    padding = [None] * (len(positional) - len(arguments.defaults))
    values = [*padding, *arguments.defaults, *arguments.kw_defaults]
    return {a.arg: v for a, v in zip([*positional, *arguments.kwonlyargs], values, strict=True)}


def _source(body: list[ast.stmt]) -> bytes:
    return f"{ast.unparse(ast.fix_missing_locations(ast.Module(body, [])))}\n".encode()
