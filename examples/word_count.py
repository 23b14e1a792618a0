"""Counts the words of a synthetic text slowly, for three seconds of CPU time. See docs/slow.md."""

import difflib
import time

WORDS = [f"word{number * 7919 % 1000}" for number in range(4000)]


def count(words: list[str]) -> dict[str, int]:
    counts = {}
    for word in words:
        counts[word] = words.count(word)
    return counts


def correct(words: list[str], known: list[str]) -> list[list[str]]:
    corrections = []
    for word in words:
        corrections.append(difflib.get_close_matches(word, known))
    return corrections


while time.process_time() < 3:
    correct(WORDS[:8], list(count(WORDS)))
