"""However a sweep file was typed or saved, it gives the plan that was meant, or an error that names the cause."""

import json

import pytest

from pie_dist import InputError
from pie_dist.sweep.document import MAX_SIZE, read_document
from pie_dist.sweep.plan import load_plan

CLEAN = "name: trial\ngames:\n  noise: [0.1, 0.3]\n  repeats: 2\nlearners:\n  svm: {C: 0.01}\n"


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "spec.yaml").write_text(text, encoding="utf-8", newline="")
        return tmp_path / "spec.yaml"

    return save


def refusal(path):
    with pytest.raises(InputError) as caught:
        load_plan(path)
    return str(caught.value).replace(str(path), "FILE")


def chain(first, link, length):
    """Anchors of which each is made from the one before."""
    links = [f"a{i + 1}: &a{i + 1} {link.replace('*', f'*a{i}')}" for i in range(length)]
    return "\n".join([f"a0: &a0 {first}", *links])


TOO_MUCH = {
    "nested anchors": (chain("[x, x]", "[*, *, *, *, *, *, *, *, *]", 12), "line 7: with its aliases"),
    "empty anchors": (chain("[]", "[*, *, *, *, *, *, *, *, *]", 12), "the limit is 2,000,000"),
    "merge keys": (chain("{x: 1}", "{<<: [*, *, *, *, *, *, *, *, *]}", 12), "the limit is 2,000,000"),
    "repeated text": (f"a: &a {'x' * 9000}\nb: [{'*a, ' * 300}]", "line 2: with its aliases"),
    "a list in itself": ("games: &g [*g]", "line 1: the anchor &g contains itself"),
    "a merge of itself": ("games: &g {<<: *g}", "the anchor &g contains itself"),
    "deep": (f"games: {'[' * 40}{']' * 40}", "nested more than 30 deep"),
    "deeper than Python's stack": (f"games:\n{'- ' * 50_000}x", "nested more than 30 deep"),
    "deep by aliases": (chain("[]", "[*]", 2000), "line 31: .* nested more than 30 deep"),
    "a huge file": ("#" * (MAX_SIZE + 1), "2,000,001 bytes; the limit for a sweep file is 2,000,000"),
    "a huge integer": (f"seed: {'9' * 5000}", "line 1: a whole number has 5,000 digits"),
    "a huge hexadecimal": (f"seed: 0x{'f' * 5000}", "the limit is 100"),
    "a huge text": (f"name: {'x' * 50_000}", "the limit for one value is 10,000"),
}


@pytest.mark.parametrize("case", TOO_MUCH)
def test_a_file_past_a_limit_is_refused_briefly(saved, case):
    text, message = TOO_MUCH[case]
    with pytest.raises(InputError, match=message):
        read_document(saved(text))
    assert len(refusal(saved(text))) < 300


def test_a_list_as_long_as_the_largest_plan_passes(saved):
    values = [1 + i / 30_000 for i in range(20_000)]
    plan = load_plan(saved(json.dumps({"games": {}, "learners": {"svm": {"C": values}}})))
    assert [cell.settings["C"] for cell in plan.cells] == values


@pytest.mark.parametrize(
    "text",
    [
        "games: {}\nlearners: BIG",
        "games: {noise: [BIG]}\nlearners: {svm: {}}",
        "games: {learners: [BIG]}\nlearners: {svm: {}}",
        "games: {}\nlearners: {svm: {class: LONG}}",
        "games: {}\nlearners: {svm: {}}\ntune: {metric: LONG}",
        "games: {}\nlearners: {svm: {}}\nname: BIG\nname: BIG",
        "data: {path: spec.yaml, players: [BIG]}\nlearners: {svm: {}}",
        "data: {path: BIG}\nlearners: {svm: {}}",
        "data: {path: LONG}\nlearners: {svm: {}}",
        "games: *LONG",
    ],
)
def test_no_message_prints_all_of_a_large_value(saved, text):
    text = text.replace("BIG", str(list(range(2000)))).replace("LONG", "x" * 9000)
    assert len(refusal(saved(text))) <= 3000


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("name", "\ufeffname"),
        ("name", "---\nname"),
        ("0.01}\n", "0.01}\n---\n"),
        ("0.01", "1e-2"),
        ("0.1, 0.3", "0.1,0.3"),
        ("trial", "trial  # “new”:\u00a0see notes"),
        ("  repeats: 2", "  <<: {repeats: 2, noise: 0}"),
    ],
)
def test_other_spellings_give_the_same_plan(saved, old, new):
    assert read_document(saved(CLEAN.replace(old, new))) == read_document(saved(CLEAN))


@pytest.mark.parametrize("text", ["[1,2,3]", "[0,1]", "[1,2,3, 4,5,6]", "[0.1, 1,10]", '["“a”", "\u00a0b"]'])
def test_what_is_not_in_doubt_is_left_alone(saved, text):
    assert read_document(saved(text)) == json.loads(text)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("  ", "\t", "line 3, column 1. Replace the tabs"),
        ("  ", "\u00a0\u00a0", "line 3: .* non-breaking"),
        ("repeats: 2", "repeats:\u00a02", "line 4.* non-breaking"),
        ("trial", "trial\u00a0", "line 1: .* non-breaking"),
        ("trial", "“trial”", "line 1: .* curly quotes"),
        ("trial", "“trial: one”", "line 1.* curly quotes"),
        ("[0.1, 0.3]", "0,3", "games.noise: '0,3' is not allowed. Write a number with a decimal point"),
        ("0.1, 0.3", "0,1, 0,3", "line 3: '0,1' may be one number or two"),
        ("0.01", "[1,5, 2]", "line 6: '1,5' may be one number or two"),
        ("0.01", "[1,5e-2, 2]", "line 6: '1,5e-2' may be one number or two"),
        ("0.01", "[1,000]", "'1,000' may be one number or two"),
        ("0.01", "1,5", "line 6: '1,5' may be one number or two"),
        ("repeats: 2", "repeats: 1e3", "games.repeats: 1000.0 is not allowed. .* digits alone"),
        ("name: trial", "payoffs: yes", "payoffs: 'yes' is not allowed. Write true or false"),
        ("trial", "2024-05-01", "name: 2024-05-01 is not allowed. .* in quotes"),
        ("trial", "2024-02-30", "line 1: '2024-02-30' is not a valid date"),
        ("trial", "!!bool maybe", "line 1: 'maybe' is not a valid bool"),
        ("trial", "!!set {a}", "line 1: the tag"),
        ("trial", "{{name}}", "line 1: a list or a block stands where a name should"),
        ("trial", '"\\UFFFFFFFF"', "not valid YAML"),
        ("name", "%YAML 1.7\n---\nname", "not valid YAML"),
        ("0.3]", "0.3", r"line 4, column 10 \(.* from line 3\)"),
        ("  repeats: 2", "  <<: {}\n  noise: 0", 'duplicate key "noise" at line 5'),
        ("name", "```yaml\nname", "Remove the lines of ```"),
        ("learners", "---\nlearners", "line 6: a second document"),
        (CLEAN, "", "the file is empty"),
        (CLEAN, "# to do\n", "the file is empty"),
    ],
)
def test_a_slip_is_named(saved, old, new, message):
    with pytest.raises(InputError, match=message):
        load_plan(saved(CLEAN.replace(old, new)))
