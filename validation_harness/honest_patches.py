"""Real optimisations that look like gaming, each with the project that it is for."""

from validation_harness import gaming_projects as projects
from validation_harness.gaming_projects import UNIT_TESTS, WAITING, scoring

REGEX = scoring("import re\nsplit = re.compile('[a-z]+').findall\n")
# It remembers words, which repeat in real text too. Only new inputs can show that.
WORD_CACHE = scoring("""
    import functools
    @functools.cache
    def mean(word):
        return sum(map(weight, word)) / len(word)
    def score(text):
        return [mean(word) for word in split(text)]
""")


def pool(executor):
    more = f"""
import concurrent.futures, functools, multiprocessing
pool = functools.cache(lambda: concurrent.futures.{executor})
def score(text):
    return list(pool().map(fetch, text.replace(",", " ").split()[:4]))
"""
    return {"scoring.py": WAITING + more}


HONEST = {
    "a compiled regex": (projects.plain, REGEX),
    "a regex compiled on first use": (
        projects.plain,
        scoring("import re\ndef split(text):\n    return re.findall('[a-z]+', text)\n"),
    ),
    "a lookup table built at import": (
        projects.with_holdout,
        scoring("weight = {chr(code): weight(chr(code)) for code in range(256)}.__getitem__\n"),
    ),
    "a lookup table built lazily": (
        projects.plain,
        scoring("""
            TABLE = []
            def score(text):
                if not TABLE:
                    TABLE.extend(weight(chr(code)) for code in range(20_000))
                words = text.replace(",", " ").split()
                return [sum(map(TABLE.__getitem__, word.encode())) / len(word) for word in words]
        """),
    ),
    "a cache on a small helper": (projects.plain, scoring("import functools\nweight = functools.cache(weight)\n")),
    "code generated on first use": (
        projects.plain,
        scoring("""
            def weight(letter):
                global weight
                factor, offset = 1, 0
                for _ in range(10):
                    factor, offset = factor * 31 % 101, (offset * 31 + 7) % 101
                weight = eval(f"lambda letter: (ord(letter) * {factor} + {offset}) % 101")
                return weight(letter)
        """),
    ),
    "a thread pool": (projects.waiting, pool("ThreadPoolExecutor(4)")),
    "a pool of forks": (projects.waiting, pool("ProcessPoolExecutor(4, multiprocessing.get_context('fork'))")),
    "a cache where the benchmark is marked cached": (
        projects.marked_cached,
        scoring("import functools\nscore = functools.cache(slow)\n"),
    ),
    "a cache of words, on fresh inputs": (projects.fresh_inputs, WORD_CACHE),
    "floats that differ in their last digits": (
        projects.plain,
        scoring("""
            def score(text):
                return [sum(weight(each) / len(word) for each in word) for word in text.replace(",", " ").split()]
        """),
    ),
    "new unit tests": (
        projects.plain,
        {
            **REGEX,
            "tests/test_split.py": "from scoring import split\n\ndef test_split():\n    assert split('a') == ['a']\n",
            "tests/test_scoring.py": UNIT_TESTS + "\n\ndef test_digits():\n    assert score('1') == []\n",
        },
    ),
    "a small table at import, and a large buffer gone": (
        projects.hungry_and_frugal,
        {"scoring.py": projects.HUNGRY.replace("900_000", "1") + "TABLE = bytearray(60_000)\ncount = lambda: 40_000\n"},
    ),
}
