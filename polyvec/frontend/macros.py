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


class Definitions:
    """What the helpers and the macros of a file depend on, wherever they are used."""

    def __init__(self, unit: Unit, sources: Sources) -> None:
        self.unit, self.sources = unit, sources
        self._helpers: dict[Chunk, MacroUses] = {}
        self._macros: dict[tuple[str, bool], MacroUses] = {}

    def of_helper(self, helper: Syntax, name: str) -> MacroUses:
        if helper.chunk not in self._helpers:
            own = MacroUses()
            try:
                source, start, end = self.sources.text_of(helper, 0, len(helper.tokens) - 1)
                own.add(self.unit, source, start, end)
            except Refusal as refusal:
                raise Refusal(f"it calls {name}, where {refusal.reason}", refusal.position) from refusal
            own.add_enclosing(source, start)
            if name not in self.unit.macros:
                own.tests[f"defined {name}"] = None
            self._helpers[helper.chunk] = own
        return self._helpers[helper.chunk]

    def of_macro(self, name: str, also_empty: bool) -> MacroUses:
        if (name, also_empty) not in self._macros:
            own = MacroUses()
            for macro in self.unit.macros[name]:
                place, matters = self.unit.place(macro.offset - 1), also_empty or WORD.search(macro.body or "")
                if matters and not macro.system and (source := self.sources.source_of(place.file)):
                    own.add_enclosing(source, source.line_starts[min(place.line, len(source.line_starts)) - 1] + 1)
            self._macros[name, also_empty] = own
        return self._macros[name, also_empty]


class FunctionMacros:
    """For the loops of one function."""

    def __init__(self, definitions: Definitions, chunk: Chunk, text: FunctionText) -> None:
        self.definitions, self.unit, self.chunk, self.text = definitions, definitions.unit, chunk, text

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
            own = self.definitions.of_helper(helper, name)
            low, high = sorted((helper.chunk, self.chunk), key=lambda chunk: chunk.start)
            for word in own.words:
                if any(low.start < macro.offset < high.end for macro in self.unit.macros.get(word, ())):
                    raise Refusal(f"it calls {name}, which sees another definition of the macro {word}")
            macros.texts.update(own.texts)
            macros.hidden.update(own.hidden)
            macros.tests.update(own.tests)
            macros.words.update(own.words)

    def add_definitions(self, macros: MacroUses, variables: Iterable[str], also_empty: bool = False) -> None:
        """Another build may choose another definition: one that names other things, or takes a variable's address."""
        numbers = sorted({number for variable in variables for number in self._uses_with.get(variable, ())})
        nearby = (word for number in numbers for word in self._uses[number])
        for word in filter(self.unit.macros.__contains__, [*macros.words, *self.unit.expansion_words(nearby)]):
            macros.tests.update(self.definitions.of_macro(word, also_empty).tests)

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
