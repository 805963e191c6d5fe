"""Mutations of text and JSON, and the loop that the fuzzers share. PONKAN_FUZZ_ROUNDS sets a longer run."""

import json
import os
import random
import time
import traceback
from collections import defaultdict

from analytics.errors import DataError
from analytics.messages import LANGUAGES, speaking

ROUNDS = int(os.environ.get("PONKAN_FUZZ_ROUNDS", 80))
_NUMBERS = [-2, -1, 0, 1, 2, 3, 7, 100, 36_500, 2**31 - 1, 2**31, 2**63, 10**30, 10**400]
_NUMBERS += [0.5, 0.999999, 1e-9, 1e-320, 1e100, 1e308, -1e308, float("nan")]
_TEXTS = ["", " ", "inf", "-inf", "date", "number", "category", "ordered", "rules", "1/2/2020", "\0", "{0}", "'\"; --"]
_TEXTS += ["0001-01-01", "9999-12-31", "9999-12-31T23:59:59-23:59", "流失", "x" * 300]
_OTHER_VALUES = [None, True, False, [], [0], [[]], ["x"], {}]


def _iter_entries(value, path=()):
    """Yield (path without list indices, container, key) for every value within the JSON `value`."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        key_path = (*path, key if isinstance(key, str) else None)
        yield key_path, value, key
        yield from _iter_entries(value[key], key_path)


def _choose_replacement(rng, value, other_values, words):
    """Return a value that usually has the type of `value`, so that it passes the schema and reaches the code."""
    if value is None or rng.random() < 0.15:
        return rng.choice(rng.choice([_NUMBERS, _TEXTS, _OTHER_VALUES, words or _TEXTS, other_values]))
    similar_values = [other for other in other_values if type(other) is type(value)]
    match value:
        case bool():
            return not value
        case int() | float():
            return rng.choice(rng.choice([_NUMBERS, similar_values, [-value, value + 1, value - 1]]))
        case str():
            return rng.choice(rng.choice([_TEXTS, similar_values, words or similar_values]))
        case list():
            return rng.choice([[], value[1:], value[:-1], value[::-1], value * 2, value + value[:1]])
    return rng.choice(similar_values)


def mutate_document(rng, document, words=()):
    """Return a copy of the JSON `document` with up to three values replaced or deleted. `words` are further texts."""
    document = json.loads(json.dumps(document))
    for _ in range(rng.choice([1, 1, 2, 3])):
        entries = defaultdict(list)  # by path, so that a long array is chosen no more often than a single value
        for path, *entry in _iter_entries(document):
            entries[path].append(entry)
        if not entries:
            break
        samples = [rng.choice(group) for group in entries.values()]
        container, key = rng.choice(samples)
        if rng.random() < 0.1:
            del container[key]
        else:
            other_values = [parent[name] for parent, name in samples]
            container[key] = json.loads(json.dumps(_choose_replacement(rng, container[key], other_values, words)))
    return document


def mutate_file(rng, content, words=()):
    """Return the JSON file `content` with changed values, or sometimes with changed bytes."""
    if rng.random() < 0.1:
        start = rng.randrange(len(content))
        return content[:start] + rng.randbytes(rng.randrange(3)) + content[start + rng.choice([0, 1, 40, 10**6]) :]
    return json.dumps(mutate_document(rng, json.loads(content), words)).encode()


def mutate_text(rng, text, words):
    """Return `text` with up to three slices deleted, repeated, or replaced by one of `words`."""
    for _ in range(rng.choice([0, 1, 1, 2, 3])):
        start = rng.randint(0, len(text))
        end = start + rng.choice([0, 0, 1, 3, 10])
        piece = rng.choice(["", text[start:end], rng.choice(words), f" {rng.choice(words)} "])
        text = text[:start] + piece * rng.choice([1, 1, 1, 1, 2, 14, 99, 1_000, 4_000]) + text[end:]
    return text[:60_000]


def run_fuzzer(check_input, input_count):
    """Call `check_input` with a generator per seed. It must return or raise `DataError`, and do each at least once."""
    refused_count, crashes, durations = 0, defaultdict(list), []
    for seed in range(input_count):
        start = time.process_time()
        try:
            check_input(random.Random(seed))
        except DataError as error:
            refused_count += 1
            for language in LANGUAGES:
                with speaking(language):
                    assert str(error)
        except Exception as error:
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if "-packages" not in frame.filename]
            crashes[f"{type(error).__name__} at {frames[-1].filename}:{frames[-1].lineno}"].append((seed, str(error)))
        durations.append((time.process_time() - start, seed))
    seconds, seed = max(durations[1:])  # the first input also loads modules and kernels
    print(f"\n{check_input.__qualname__.split('.')[0]}: {input_count:,} inputs, {refused_count:,} refused", end="; ")
    print(f"CPU time {sum(duration for duration, _ in durations):.0f} s, at most {seconds:.2f} s (seed {seed})")
    for location, found in crashes.items():
        print(f"Crash: {location}, {len(found)} times. Seed {found[0][0]}: {found[0][1][:200]!r}")
    assert not crashes
    assert 0 < refused_count < input_count
