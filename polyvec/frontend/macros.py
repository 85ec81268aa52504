"""The macros outside a loop's own text that its meaning depends on."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from polyvec.frontend.checks import MacroUses, invocations
from polyvec.frontend.sources import FunctionText, Sources
from polyvec.frontend.syntax import Syntax
from polyvec.frontend.tokens import WORD
from polyvec.frontend.unit import Chunk, Unit
from polyvec.ir.source import Refusal


class FunctionMacros:
    """For the loops of one function."""

    def __init__(self, unit: Unit, sources: Sources, chunk: Chunk, text: FunctionText) -> None:
        self.unit, self.sources, self.chunk, self.text = unit, sources, chunk, text
        self._helpers: dict[Syntax, MacroUses] = {}

    @cached_property
    def may_gain_threads(self) -> bool:
        """Whether -fopenmp could bring in a pragma that this build does not see, in the text or from a macro."""
        if "_OPENMP" in self.unit.macros or self.text.source.unexpanded:
            return False
        uses = MacroUses(words=self.unit.expansion_words(word for words in self._uses for word in words))
        self.add_definitions(uses, (), also_empty=True)
        hidden = re.search(r"\bomp\b.*\bparallel\b", self.text.conditional_text)
        return bool(hidden) or any("_OPENMP" in test for test in uses.tests)

    def add_helpers(self, macros: MacroUses, helpers: dict[Syntax, str]) -> None:
        for helper, name in helpers.items():
            if helper not in self._helpers:
                self._helpers[helper] = self._helper_uses(helper, name)
            own = self._helpers[helper]
            macros.texts.update(own.texts)
            macros.hidden.update(own.hidden)
            macros.tests.update(own.tests)
            macros.words.update(own.words)

    def _helper_uses(self, helper: Syntax, name: str) -> MacroUses:
        unit, own = self.unit, MacroUses()
        try:
            source, start, end = self.sources.text_of(helper, 0, len(helper.tokens) - 1)
            own.add(unit, source, start, end)
        except Refusal as refusal:
            raise Refusal(f"it calls {name}, where {refusal.reason}", refusal.position) from refusal
        own.add_enclosing(source, start)
        if name not in unit.macros:
            own.tests[f"defined {name}"] = None
        low, high = sorted((helper.chunk, self.chunk), key=lambda chunk: chunk.start)
        for word in own.words:
            if any(low.start < macro.offset < high.end for macro in unit.macros.get(word, ())):
                raise Refusal(f"it calls {name}, which sees another definition of the macro {word}")
        return own

    def add_definitions(self, macros: MacroUses, variables: Iterable[str], also_empty: bool = False) -> None:
        """Another build may choose another definition: one that names other things, or takes a variable's address."""
        unit = self.unit
        numbers = sorted({number for variable in variables for number in self._uses_with.get(variable, ())})
        nearby = (word for number in numbers for word in self._uses[number])
        for word in [*macros.words, *unit.expansion_words(nearby)]:
            for macro in unit.macros.get(word, ()):
                place = unit.place(macro.offset - 1)
                if (
                    not macro.system
                    and (also_empty or WORD.search(macro.body or ""))
                    and (source := self.sources.source_of(place.file))
                ):
                    macros.add_enclosing(source, source.line_starts[min(place.line, len(source.line_starts)) - 1] + 1)

    @cached_property
    def _uses(self) -> list[list[str]]:
        """The words of each use of a macro anywhere in the function."""
        with suppress(Refusal):
            return list(map(WORD.findall, dict.fromkeys(invocations(self.text.tokens, self.unit))))
        return []

    @cached_property
    def _uses_with(self) -> dict[str, list[int]]:
        """For each word, the numbers of the uses that have it in an argument."""
        found = defaultdict(list)
        for number, words in enumerate(self._uses):
            for word in words[1:]:
                found[word].append(number)
        return found
