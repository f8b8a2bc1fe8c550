"""Writes tests/fixtures/jinja.json: what Python's Jinja makes of small templates, for seeded awkward texts.

python -m scripts.hub_fixtures.make_jinja
"""

import random

from transformers.utils.chat_template_utils import render_jinja_template

from scripts.hub_fixtures.make_fixtures import FIXTURES, write_json

PIECES = [*" \n\t\r\x1f\x85\ufeff\u00a0\u2028'\"\\-aB\u00df\u00e9\U0001f600", "ab", "\n\n", "  ", "it's"]
CALLS = [
    *(
        f"{name}({chars})"
        for name in ["strip", "lstrip", "rstrip"]
        for chars in ["", "'\\n'", "'a \U0001f600'"]
    ),
    *(
        f"{name}({how})"
        for name in ["split", "rsplit"]
        for how in ["", "'\\n'", "none, 1", "'a', maxsplit=1"]
    ),
    *(f"{name}('a'{span})" for name in ["find", "rfind", "count", "endswith"] for span in ["", ", 1, -1"]),
    *[
        "splitlines()",
        "splitlines(true)",
        "partition('a') | list",
        "rpartition('a') | list",
        "join(['x', 'y'])",
    ],
    *["replace('a', '$&')", "replace('', '-', 2)", "removeprefix('a')", "removesuffix('ab')", "count('')"],
    *["startswith(('a', ' '))", "startswith('', 9)", "upper()", "lower()", "title()", "capitalize()"],
    *["isspace()", "isalpha()", "isalnum()", "islower()", "isupper()"],
]
FILTERS = [
    *["trim", "trim('a\\n')", "length", "title", "capitalize", "indent", "indent(2, true, blank=true)"],
    *["first", "last", "list", "reverse", "join('-')", "replace('a', 'b', 1)", "tojson(ensure_ascii=true)"],
]
TEMPLATES = [
    *(f"{{{{ text.{call} }}}}" for call in CALLS),
    *(f"{{{{ text | {name} }}}}" for name in FILTERS),
    "{{ text[1] }}{{ text[-1] }}{{ text[1:3] }}{{ text * 2 }}{{ text is lower }}",
    "{% filter trim %}\n {{ text }}{% endfilter %}",
    "{{ {'a': [text, none, true, 1.0, 0.00001], 'items': (1, 2)} }}",
    "{{ {'b': [text, 0.0000001, {}], 'B': none} | tojson(indent=2, sort_keys=true) }}",
    "{{ [text] == [text] }}{{ text == 0 }}{{ none == missing }}{{ [text] in [['a'], ['']] }}{{ -1 % 3 }}",
    "{{ text ~ none ~ true }}{{ missing | length }}{{ missing | trim }}",
    "{{ {'items': 1}.items() | list | length }}",
    "{% for c in text %}{{ seen }}{% set seen = c %}{{ c }}{% if c == ' ' %}{% continue %}{% endif %}"
    "{% if c == 'B' %}!{% break %}{% endif %},{% else %}empty{% endfor %}",
    "{% macro box(n) %}[{{ caller() }}{{ kwargs.k }}]{% endmacro %}"
    "{% call box(1, k=2) %}{{ text }}{% endcall %}",
]


def main() -> None:
    rng = random.Random(0)
    texts = ["", "a", *("".join(rng.choices(PIECES, k=rng.randint(2, 9))) for _ in range(24))]
    cases = {
        template: [render_jinja_template([[]], chat_template=template, text=text)[0][0] for text in texts]
        for template in TEMPLATES
    }
    write_json(FIXTURES.parent / "jinja.json", {"texts": texts, "cases": cases})


if __name__ == "__main__":
    main()
