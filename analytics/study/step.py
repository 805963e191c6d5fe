"""Decorators that declare a study's cached steps, and derive each cache key from the declaration."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Concatenate, Self, overload

from ..core.cache import StepCache
from ..core.progress import get_progress
from ..messages import Message
from .analysis import Analysis


class StepOwner:
    """The base of a class with steps. It must be immutable, since keys and results are also kept on the instance."""

    analysis: Analysis
    memo: StepCache

    def get_step_key(self, name: str, *arguments: object) -> tuple:
        """Return the cache key of step `name` for `arguments`. Equal keys mean equal results."""
        if name not in (keys := self._step_keys):
            keys[name] = getattr(type(self), name).build_key(self)
        return keys[name] + arguments

    def is_cached(self, name: str, *arguments: object) -> bool:
        """Return whether the cache holds the result of step `name` for `arguments`."""
        return self.memo.contains(name, self.get_step_key(name, *arguments))

    def get_results(self) -> dict[str, object]:
        """Return the results that are kept on the instance, by attribute name. `memo.clear` deletes them."""
        return {
            name: value
            for name, value in vars(self).copy().items()
            if isinstance(getattr(type(self), name, None), CachedStep | cached_property)
        }

    @cached_property
    def _step_keys(self) -> dict[str, tuple]:
        return {}


@dataclass(eq=False)
class CachedStep:
    """A function and what its result depends on. `step` documents the fields."""

    function: Callable[..., Any]
    settings: Sequence[str]
    uses: Sequence[str]
    capacity: int
    stage: Message | None
    name: str = field(init=False)

    def __post_init__(self) -> None:
        self.name, self.__doc__ = self.function.__name__, self.function.__doc__

    def build_key(self, owner: StepOwner) -> tuple:
        """Return the declared settings' values, the keys of the steps in `uses`, and its other attributes' values."""
        upstream = [owner.get_step_key(name) if _is_step(owner, name) else getattr(owner, name) for name in self.uses]
        return *map(owner.analysis.get_setting, self.settings), *upstream

    def get_result(self, owner: StepOwner, *arguments: object) -> Any:
        if not self.capacity:
            return self.function(owner, *arguments)
        key = owner.get_step_key(self.name, *arguments)
        if not owner.memo.contains(self.name, key):
            # Upstream steps run first, each as a job of its own, so that cancelling this one does not discard them.
            for name in self.uses:
                getattr(owner, name)
        return owner.memo.get(self.name, key, partial(self._compute_result, owner, *arguments), self.capacity)

    def _compute_result(self, owner: StepOwner, *arguments: object) -> Any:
        if self.stage:
            get_progress().report(self.stage)
        return self.function(owner, *arguments)


def _is_step(owner: StepOwner, name: str) -> bool:
    return isinstance(getattr(type(owner), name, None), CachedStep)


class StepProperty[Result](CachedStep):
    @overload
    def __get__(self, owner: None, owner_type: type) -> Self: ...
    @overload
    def __get__(self, owner: StepOwner, owner_type: type) -> Result: ...
    def __get__(self, owner: StepOwner | None, owner_type: type) -> Self | Result:
        if owner is None:
            return self
        owner.memo.holders.add(owner)
        return vars(owner).setdefault(self.name, self.get_result(owner))


class StepMethod[**Parameters, Result](CachedStep):
    @overload
    def __get__(self, owner: None, owner_type: type) -> Self: ...
    @overload
    def __get__(self, owner: StepOwner, owner_type: type) -> Callable[Parameters, Result]: ...
    def __get__(self, owner: StepOwner | None, owner_type: type) -> Self | Callable[..., Result]:
        return self if owner is None else partial(self.get_result, owner)


@dataclass(frozen=True)
class _StepDeclaration:
    settings: Sequence[str]
    uses: Sequence[str]
    capacity: int
    stage: Message | None

    def __call__[Result](self, function: Callable[[Any], Result]) -> StepProperty[Result]:
        return StepProperty(function, **vars(self))

    def as_method[**Parameters, Result](
        self, function: Callable[Concatenate[Any, Parameters], Result]
    ) -> StepMethod[Parameters, Result]:
        """Declare a step with positional arguments, which become part of its key."""
        return StepMethod(function, **vars(self))


def step(*settings: str, uses: Sequence[str] = (), capacity: int = 1, stage: Message | None = None) -> _StepDeclaration:
    """Declare a cached property, or with `@step(...).as_method` a cached method.

    Args:
        settings: The dotted paths in `Analysis` that the step reads.
        uses: The attributes that it reads. A step contributes its key, and so all that it depends on in turn. Any
            other attribute contributes its value, so that a change that leaves the value equal recomputes nothing.
        capacity: The number of results to keep. With 0, the step has a key but runs once per instance, in the
            caller's thread.
        stage: The progress message to report when the step starts.
    """
    return _StepDeclaration(settings, uses, capacity, stage)
