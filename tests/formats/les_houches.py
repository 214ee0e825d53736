"""Makes the text of Les Houches files, and the forms in which generators and editors leave it."""

import random
import re

HEAD = """<LesHouchesEvents version="3.0">
<header>
<card>ptj &lt; 20</card>
<initrwgt>
<weightgroup name="scale"><weight id="1001">muR=1</weight><weight id="muR=2 muF=1">up</weight></weightgroup>
</initrwgt>
</header>
<init>
2212 2212 6.5e3 6.5e3 0 0 1 1 -4 2
1.5e+01 0.1 1.0 1
2.5e+00 0.1 1.0 2
</init>
"""


def make(events, listed=False):
    chance, parts = random.Random(1), [HEAD]

    def real():
        return f"{chance.gauss(0, 100):+.10E}"

    for _ in range(events):
        count = chance.randrange(2, 7)
        parts.append(f"<event>\n{count} {chance.choice((1, 2))} {real()} {real()} {real()} {real()}\n")
        for index in range(count):
            codes = chance.randint(-25, 25), chance.choice((-1, 1, 2)), chance.randint(0, index), 0, 501 + index, 0
            parts.append(" ".join([*map(str, codes), *(real() for _ in range(7))]) + "\n")
        if listed:
            parts.append(f"<weights>{real()} {real()}</weights>\n</event>\n")
        else:
            weights = f"<wgt id='1001'> {real()} </wgt>\n<wgt id=\"muR=2 muF=1\">{real()}</wgt>"
            parts.append(f"#pdf 1 2\n<rwgt>\n{weights}\n</rwgt>\n</event>\n")
    return "".join(parts) + "</LesHouchesEvents>\n"


FORMS = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "declared": lambda text: '<?xml version="1.0"?>\n<!-- by hand -->\n' + text,
    "fortran": lambda text: re.sub(r"(\d)E([+-])", r"\1D\2", text),
    "wide_exponents": lambda text: re.sub(r"(\d)E([+-])", r"\g<1>\g<2>0", text),
    "attributes": lambda text: text.replace("<event>", '  <event npLO=" -1 " >\n'),
    "loose_card": lambda text: text.replace("ptj &lt; 20", "ptj < 20 & a<b, <![CDATA[ </init> <event> ]]>"),
    "commented": lambda text: text.replace("</event>", "</event><!-- <event>\n1 1 1 1 1 1\n</event> -->"),
    "trailer": lambda text: text + " #Random number generator exit values: 1 2 3",
}
