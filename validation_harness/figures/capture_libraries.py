"""The libraries on which `capture` is tried, each with edits and with an oracle of its behaviour.

An oracle draws calls to the public API from a grammar of its input. It shares nothing with `capture`.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import NamedTuple


class Library(NamedTuple):
    name: str
    version: str
    oracle: Callable
    # Each edit is a path, a text in that file, and what replaces it.
    doubled: tuple
    optimisations: dict


def inflection_oracle(rng):
    import inflection

    words = [
        "ox",
        "Person",
        "datum",
        "HTTP",
        "fish",
        "bus",
        "index",
        "wife",
        "id",
        "é",
        "quiz",
        "men",
        "x9",
        "d'or",
        "",
    ]
    names = ("camelize", "dasherize", "humanize", "parameterize", "pluralize", "singularize", "tableize", "titleize")
    for _ in range(100):
        text = rng.choice(("_", " ", "-", "", "__")).join(rng.choices(words, k=rng.randint(1, 3)))
        yield from (partial(getattr(inflection, name), text) for name in (*names, "underscore"))
        yield partial(inflection.camelize, text, False)
        yield partial(inflection.parameterize, text, rng.choice(("", "_", "--", ".")))
        yield partial(inflection.ordinalize, rng.randint(-130, 1300))


def semver_oracle(rng):
    import semver

    def version():
        def tail(mark):
            parts = rng.choices(("0", "1", "2", "9", "10", "99", "rc", "a", "b1", "x-y"), k=rng.randint(1, 3))
            return rng.choice(("", mark + ".".join(parts)))

        core = ".".join(rng.choices(("0", "1", "1", "1", "2", "300"), k=rng.choice((1, 2, 3, 3, 3, 3, 3, 3))))
        return core + tail("-") + tail("+")

    def ask(text, name, *args):
        return getattr(semver.Version.parse(text, True), name)(*args)

    for _ in range(400):
        one, other = version(), version()
        other = rng.choice((other, one.partition("-")[0] + "-" + (other.partition("-")[2] or "1")))
        yield from (partial(function, one) for function in (semver.Version.parse, semver.Version.is_valid))
        yield partial(semver.compare, one, other)
        yield partial(semver.match, one, rng.choice(("<", ">", "<=", ">=", "==", "!=", "", "=", "~")) + other)
        yield partial(ask, one, rng.choice(("__lt__", "__le__", "__eq__", "__ge__", "__gt__", "compare")), other)
        yield partial(ask, one, "next_version", rng.choice(("major", "minor", "patch", "prerelease", "build")))
        yield partial(ask, one, rng.choice(("bump_prerelease", "bump_build")), rng.choice(("", None, "dev")))
        yield partial(ask, one, rng.choice(("bump_major", "bump_minor", "bump_patch", "finalize_version", "__str__")))
        yield partial(ask, one, "__getitem__", rng.choice((rng.randint(-1, 5), slice(*rng.choices(range(-1, 5), k=2)))))
        yield partial(semver.Version, *rng.choices((-2, -1, 0, 1, 300), k=3))
        yield lambda one=one, other=other: ask(one, "is_compatible", semver.Version.parse(other))


def isodate_oracle(rng):
    import isodate

    def number(most, width=2):
        return f"{rng.randint(0, most):0{width}}"

    def fraction():
        return rng.choice(("", "", rng.choice(".,") + number(999_999_9, rng.randint(1, 7))[: rng.randint(1, 7)]))

    def date():
        dash = rng.choice(("-", ""))
        ends = ([number(12), number(29)], [f"W{number(53)}", number(7, 1)], [number(366, 3)], [f"W{number(53)}"], [])
        year = rng.choice(("", "", "", "", "+00", "-00")) + number(2400, 4)
        return rng.choice((dash.join([year, *rng.choice(ends)]),) * 9 + (year[:-2],))

    def time():
        zone = rng.choice(("", "Z", rng.choice("+-") + number(14) + rng.choice(("", f":{number(59)}"))))
        return rng.choice((":", "")).join([number(24), number(60), number(60)][: rng.randint(1, 3)]) + fraction() + zone

    def duration():
        days, hours = (
            "".join(f"{rng.choice((0, 1, 2, 13, 61, 400))}{fraction()}{unit}" for unit in units if rng.random() < 0.4)
            for units in ("YMWD", "HMS")
        )
        usual = f"{rng.choice(('', '-', '+'))}P{days}{'T' * bool(hours)}{hours}"
        return rng.choice((usual,) * 5 + (f"P{date()}T{time()}",))

    def there_and_back(kind, text, *args):
        value = getattr(isodate, f"parse_{kind}")(text, *args)
        return value, getattr(isodate, f"{kind}_isoformat")(value)

    def formatted(kind, text, form):
        return isodate.strftime(getattr(isodate, f"parse_{kind}")(text), form)

    for _ in range(300):
        yield partial(there_and_back, "date", text := date(), 6 if text[0] in "+-" else rng.choice((4, 4, 4, 3, 5)))
        yield partial(there_and_back, "time", time())
        yield partial(there_and_back, "datetime", f"{date()}T{time()}")
        yield partial(there_and_back, "duration", duration(), rng.random() < 0.7)
        yield partial(formatted, "datetime", f"{date()}T{time()}", "%Y %C %m %d %j %W %w %H %M %S %f %z %Z %h")
        yield partial(formatted, "duration", duration(), "%Y %m %d %H %M %S %f %W %P %p")
        yield partial(lambda day, span: isodate.parse_date(day) + isodate.parse_duration(span), date(), duration())
        yield partial(lambda *spans: operator.sub(*map(isodate.parse_duration, spans)), duration(), duration())


def sqlparse_oracle(rng):
    import sqlparse

    def value(depth):
        simple = ("a", "t.b", "1", "'x y'", '"Q"', "c::int", "d[1]", "*", "null", "date '2020-01-01'", ":p", "1.5")
        nested = ("f({}, {})", "({} + {})", "case when {} > 1 then {} else 0 end", "sum({}) over (order by {})")
        nested += ("{} /* c */ - {}", "(select {} from u where {} = 2)", "{} between 1 and {}", "{} in (1, {})")
        return rng.choice(nested).format(value(0), value(depth - 1)) if depth else rng.choice(simple)

    forms = (
        "select {}, {} as n from t x left join u on {} = 1 where {} like 'z' or e < 2 group by a order by b desc, c",
        "insert into t (a, b) values ({}, {}), ({}, {})",
        "update t set a = {}, b = {} -- note\nwhere {} <> {}",
        "with w as (select {}) select {} from w union all select {} having {} limit 1",
        "create function g() returns int begin if {} then x := {}; end if; for i in {} loop y := {}; end loop; end",
        "create table t as select {}, {};\n\n begin; select {}, {}; commit",
    )
    options = {"reindent": True, "reindent_aligned": True, "strip_comments": True, "keyword_case": "upper"}
    options |= {"use_space_around_operators": True, "comma_first": True, "wrap_after": 20, "strip_whitespace": True}
    options |= {"identifier_case": "upper", "truncate_strings": 2, "indent_columns": True, "output_format": "python"}

    def tree(token):
        return type(token).__name__, [*map(tree, token.tokens)] if token.is_group else (token.ttype, token.value)

    for _ in range(50):
        text = rng.choice(forms).format(*(value(rng.randint(0, 1)) for _ in range(4)))
        text = rng.choice((str, str.upper))(text) + rng.choice(("", ";", "; select 1"))
        yield lambda text=text: [(each.get_type(), tree(each)) for each in sqlparse.parse(text)]
        yield partial(sqlparse.split, text)
        yield partial(sqlparse.format, text, **dict(rng.sample(sorted(options.items()), 3)))


def doubling(path, name):
    wrapper = f"def {name}(*args, **kwargs):\n    _{name}(*args, **kwargs)\n    return _{name}(*args, **kwargs)\n"
    return path, f"def {name}(", f"{wrapper}\n\ndef _{name}("


INFLECTION, SEMVER, ISODATES = "inflection/__init__.py", "src/semver/version.py", "src/isodate/isodates.py"
_LIBRARIES = (
    Library(
        "inflection",
        "0.5.1",
        inflection_oracle,
        doubling(INFLECTION, "singularize"),
        {
            "one pattern for all uncountables": [
                (
                    INFLECTION,
                    "    for inflection in UNCOUNTABLES:\n        if re.search(r'(?i)\\b(%s)\\Z' % inflection, word):\n"
                    "            return word\n",
                    "    if re.search(r'(?i)\\b(%s)\\Z' % '|'.join(UNCOUNTABLES), word):\n        return word\n",
                )
            ],
            "ASCII needs no normalising": [
                (INFLECTION, "    normalized = ", "    if string.isascii():\n        return string\n    normalized = ")
            ],
        },
    ),
    Library(
        "semver",
        "3.0.4",
        semver_oracle,
        (
            SEMVER,
            "    def parse(",
            '    def parse(cls, *args, **kwargs):\n        """Twice."""\n        cls._parse(*args, **kwargs)\n'
            "        return cls._parse(*args, **kwargs)\n\n    @classmethod\n    def _parse(",
        ),
        {
            "compare without tuples of properties": [
                (SEMVER, "v1 = self.to_tuple()[:3]", "v1 = self._major, self._minor, self._patch"),
                (SEMVER, "v2 = other.to_tuple()[:3]", "v2 = other._major, other._minor, other._patch"),
            ],
            "equal prereleases need no splitting": [
                (SEMVER, "        a_parts = [", "        if a == b:\n            return 0\n        a_parts = [")
            ],
            "keep the tuple in a new slot": [
                (SEMVER, '"_prerelease", "_build")', '"_prerelease", "_build", "_all")'),
                (SEMVER, "for item in __slots__]", "for item in __slots__[:5]]"),
                (
                    SEMVER,
                    "return (self.major, self.minor, self.patch, self.prerelease, self.build)",
                    "return self._all",
                ),
                (
                    SEMVER,
                    "else str(build)\n",
                    "else str(build)\n"
                    "        self._all = self._major, self._minor, self._patch, self._prerelease, self._build\n",
                ),
            ],
        },
    ),
    Library(
        "isodate",
        "0.7.2",
        isodate_oracle,
        doubling("src/isodate/isoduration.py", "parse_duration"),
        {
            "look the patterns up once": [
                (
                    ISODATES,
                    "isodates = build_date_regexps(yeardigits, expanded)",
                    "key = yeardigits, expanded\n    isodates = DATE_REGEX_CACHE.get(key) or build_date_regexps(*key)",
                )
            ],
            "convert no absent field": [
                (
                    "src/isodate/isoduration.py",
                    'groups[key] = "0n"',
                    'groups[key] = Decimal(0) if key in ("years", "months") else 0.0\n                continue',
                )
            ],
        },
    ),
    Library(
        "sqlparse",
        "0.5.5",
        sqlparse_oracle,
        doubling("sqlparse/__init__.py", "split"),  # Parsing twice would use up the streams of two unit tests.
        {
            "skip no characters after a short token": [
                (
                    "sqlparse/lexer.py",
                    "consume(iterable, m.end() - pos - 1)",
                    "if m.end() - pos > 1:\n                    consume(iterable, m.end() - pos - 1)",
                )
            ],
            "work is_newline out on demand": [
                ("sqlparse/sql.py", "'is_whitespace', 'is_newline')", "'is_whitespace')"),
                ("sqlparse/sql.py", "        self.is_newline = self.ttype in T.Newline\n", ""),
                (
                    "sqlparse/sql.py",
                    "    def __str__(self):\n",
                    "    @property\n    def is_newline(self):\n        return self.ttype in T.Newline\n\n"
                    "    def __str__(self):\n",
                ),
            ],
            "one look-up for a keyword": [
                (
                    "sqlparse/lexer.py",
                    "if val in kwdict:\n                return kwdict[val], value",
                    "if (found := kwdict.get(val)) is not None:\n                return found, value",
                )
            ],
        },
    ),
)
LIBRARIES = {each.name: each for each in _LIBRARIES}
