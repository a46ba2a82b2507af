import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pasbr.data.terms import MAX_TERMS, term_matrix


def terms(title=None, description=None, brand=None):
    (row,) = term_matrix([brand], [title], [description])
    return row[row != 0].tolist()


def shared(first, second):
    return {*map(abs, terms(first))} & {*map(abs, terms(second))}


@pytest.mark.parametrize(
    ("title", "related", "unrelated"),
    [
        ("Kaffeetasse blau", "Tasse rot", "Teller rot"),
        ("Jigsaws for adults", "JIGSAW, 500 pieces", "Cake cases"),
        ("Чайник заварочный", "чайники", "тарелка"),
        ("无线蓝牙耳机", "运动耳机", "电动牙刷"),
        ("ワイヤレスイヤホン", "イヤホンケース", "まな板"),
        ("หูฟังไร้สาย", "หูฟังกีฬา", "กระทะ"),
        ("무선이어폰", "이어폰을", "프라이팬"),
        ("सूती कुर्ता", "लाल कुर्ता", "काली कार"),
    ],
)
def test_related_titles_share_a_term_in_any_language(title, related, unrelated):
    assert shared(title, related) and not shared(title, unrelated)


def test_case_accents_width_and_punctuation_do_not_matter():
    assert terms("Café-Crème (ＸＬ)") == terms("cafe creme xl") != terms("cafe creme")
    assert terms("🔥LEGO™️ KIRMIZI قميص،") == terms("lego kırmızı قميص")


def test_a_description_adds_only_minor_terms_after_those_of_the_brand_and_title():
    acme, red, mug, tall = terms("acme red mug tall")
    assert terms("red mug", "tall red mug", "Acme") == [acme, red, mug, -tall]


@given(st.text(), st.text(max_size=3000))
def test_any_text_gives_distinct_terms_and_then_padding(title, description):
    (row,) = term_matrix([None], [title], [description])
    count = np.count_nonzero(row)
    assert len(row) == MAX_TERMS and row[:count].all() and len(set(np.abs(row[:count]))) == count
