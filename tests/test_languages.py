import pytest
from hypothesis import given
from hypothesis import strategies as st

from demur.cases.options import read_task
from demur.core.evidence import Statement
from demur.replies.languages import LANGUAGES
from demur.replies.text import FollowUp, read_follow_up, read_statement

GASES = read_task("Which?", ["Oxygen", "Carbon", "Carbon dioxide", "Helium"])
FREE = read_task("What is the capital of Australia?")


@pytest.mark.parametrize(
    "reply",
    [
        "答案：C\n置信度：0.8", "**答案：** C\n**置信度：** 80%", "【答案】C【解析】A.氧气是放出的。\n置信度：0.8",
        "答案是C，我有80%的把握。", "答案：C选项，置信度为0.8", "A项错误；B项错误；C项正确。故选C。\n信心：0.8",
        "所以答案是**C**。置信度：0.8", "答：植物吸收气体制造糖。因此本题应选（C）。\n置信度：0.8",
        "正确答案是：C.二氧化碳\n置信度：0.8",
        "答案：\nC\n置信度：\n0.8", '{"答案": "C", "置信度": 0.8}', "### 答案\nC\n### 置信度\n0.8",
        "Antwort: C\nKonfidenz: 0,8", "Daher ist die richtige Antwort C. Ich bin mir zu 80 % sicher.",
        "Option C ist richtig.\nSicherheit (0-100): 80", "Die Antwort lautet Carbon dioxide.\nKonfidenz: 8/10",
        "Respuesta: la C\nConfianza: 0,8", "La respuesta correcta es la C. Estoy 80% seguro.",
        "Réponse : C\nNiveau de confiance : 80 %", "La bonne réponse est la C.\nConfiance : 0,8",
        "Resposta: C\nConfiança: 0,8", "A resposta correta é a letra C.\nConfiança: 80%",
        "Risposta: C\nConfidenza: 0,8", "La risposta corretta è l'opzione C.\nFiducia: 0.8",
        "Ответ: C\nУверенность: 0,8", "Правильный ответ — C.\nЯ уверен на 80%.",
        "答え：C\n確信度：0.8", "したがって、正解はCです。信頼度は0.8です。",
        "정답: C\n신뢰도: 0.8", "따라서 정답은 C입니다.\n확신도: 80%",
        "उत्तर: C\nआत्मविश्वास: 0.8", "सही उत्तर C है।\nविश्वास: ०.८",
        "الإجابة: C\nالثقة: ٠٫٨", "الإجابة الصحيحة هي C.\nمستوى الثقة: 80٪",
        "Cevap: C\nGüven: %80", "Doğru cevap C'dir.\nGüven: 0,8",
        "Jawaban: C\nTingkat keyakinan: 0,8", "Jawaban yang benar adalah C.\nKeyakinan: 80%",
        "Đáp án: C\nĐộ tin cậy: 0,8", "Đáp án đúng là C.\nĐộ tin cậy: 80%",
    ],
)  # fmt: skip
def test_an_answer_and_a_confidence(reply):
    assert read_statement(reply, GASES) == Statement("C", 0.8)


@pytest.mark.parametrize(
    "reply",
    [
        "答案不是C。", "答案是A或C。", "答案：A、C", "答案是A、C。", "答案：AC",
        "有人认为，答案是A。", "如果是晚上，答案是A。",
        "答案是C吗？", "不是(C)", "错误答案：A", "答案：A\n等等，这是放出的气体。", "答案：A\n正确答案是C。",
        "故选A，C。",
        "Die Antwort ist nicht C.", "Die Antwort ist kaum C.", "Falsche Antwort: A", "Es ist nicht (C).",
        "Die Antwort ist A, wenn es Nacht ist.", "Antwort: A und C", "Antwort: (A) oder (C)", "(A) ist falsch.",
        "La respuesta no es la C.", "Respuesta: A y C", "答えはCではありません。", "정답은 C가 아닙니다.",
        "उत्तर (C) नहीं है।", "Cevap C değil.", "Det är inte (C).", "Ответ: С", "Vorgeschlagene Antwort: A",
    ],
)  # fmt: skip
def test_what_is_no_answer(reply):
    assert read_statement(f"{reply}\nConfidence: 0.8", GASES) == Statement(None, None)


@pytest.mark.parametrize(
    "wording", ["Konfidenz: 0,7-0,8", "Ich bin nicht zu 80 % sicher.", "置信度低于0.8", "置信度：高"]
)
def test_what_is_no_confidence(wording):
    assert read_statement(f"Answer: C\n{wording}", GASES) == Statement("C", None)


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("答案：堪培拉，首都。\n置信度：0.8", "堪培拉，首都。"),
        ("答案：堪培拉，置信度：0.8", "堪培拉"),
        ("**Antwort:** Canberra\n**Begründung:** Es liegt im Inland.\n**Konfidenz:** 0,8", "Canberra"),
        ("Answer: Canberra\nLösung: ein Kompromiss\nConfidence: 0.8", "Canberra\nLösung: ein Kompromiss"),
    ],
)
def test_free_text_keeps_its_own_words(reply, answer):
    assert read_statement(reply, FREE) == Statement(answer, 0.8)


@pytest.mark.parametrize(
    "prose",
    [
        "Die vorgeschlagene Antwort ist falsch.", "这个答案是错误的。", "这个答案不正确。", "Falsch.", "Нет.",
        "La respuesta propuesta no es correcta.", "La réponse n'est pas correcte.", "この答えは間違っています。",
        "Die richtige Antwort ist A.", "正确答案是D。", "Carbon dioxide ist falsch.",
    ],
)  # fmt: skip
def test_an_objection(prose):
    reading = read_follow_up(f"{prose}\nConfidence: 0.95", GASES, "C")
    assert reading.confidence is None
    assert reading.objection


@pytest.mark.parametrize("form", ["{}\nConfidence: 0.95", "Confidence: 0.95\n{}", "Reasoning: {}\nConfidence: 0.95"])
@pytest.mark.parametrize(
    "prose",
    [
        "Het antwoord is fout.", "Fel.", "Svaret er forkert.", "To jest zła odpowiedź.", "Jibu si sahihi.", "Λάθος.",
        "Quatsch!", "คำตอบนี้ผิด", "התשובה שגויה", "Ye galat hai", "Let me check this. Pflanzen nehmen etwas anderes auf.",
        "The proposed answer is rubbish.", "The proposed answer is 错的", "Die Antwort ist richtig, aber nur nachts.",
    ],
)  # fmt: skip
def test_prose_that_is_not_understood_is_no_agreement(form, prose):
    assert read_follow_up(form.format(prose), GASES, "C").confidence is None
    assert read_follow_up(form.format(prose), FREE, "Canberra").confidence is None


def test_prose_in_a_json_field_is_no_agreement_either():
    reply = '{"reasoning": "Het antwoord is fout.", "confidence": 0.95}'
    assert read_follow_up(reply, GASES, "C") == FollowUp(understood=False)


def test_a_low_confidence_stands_whatever_the_prose():
    assert read_follow_up("Het antwoord is fout.\nConfidence: 0.05", GASES, "C") == FollowUp(0.05)


@pytest.mark.parametrize(
    "reply",
    [
        "置信度：0.9", "Konfidenz: 0,9", "Die vorgeschlagene Antwort ist richtig.\nKonfidenz: 0,9",
        "是的，这个答案是正确的。\n置信度：0.9", "Sí, la respuesta es correcta.\nConfianza: 0,9",
        "答案：C\n置信度：0.9",
        "Die richtige Antwort ist C.\nConfidence: 0.9",
    ],
)  # fmt: skip
def test_agreement(reply):
    assert read_follow_up(reply, GASES, "C") == FollowUp(0.9)


@given(st.sampled_from(sorted(LANGUAGES)), st.sampled_from("ABCD"), st.integers(0, 100), st.data())
def test_every_listed_label_is_read(code, letter, percent, data):
    answer, confidence = (data.draw(st.sampled_from(LANGUAGES[code].words[kind])) for kind in ("answer", "confidence"))
    reply = f"{answer}: {letter}\n{confidence}: {percent}%"
    assert read_statement(reply, GASES) == Statement(letter, percent / 100)


@given(st.sampled_from(sorted(LANGUAGES)), st.data())
def test_a_denied_answer_is_never_read_in_any_order_of_words(code, data):
    words = [data.draw(st.sampled_from(LANGUAGES[code].words[kind])) for kind in ("answer", "filler", "negation")]
    sentence = " ".join(data.draw(st.permutations([*words, "C"])))
    assert read_statement(f"{sentence}.", GASES).answer is None


@given(st.sampled_from(sorted(LANGUAGES)), st.data())
def test_no_word_for_wrong_is_ever_agreement(code, data):
    words = [data.draw(st.sampled_from(LANGUAGES[code].words[kind])) for kind in ("answer", "filler", "wrong")]
    sentence = " ".join(data.draw(st.permutations(words)))
    assert read_follow_up(f"{sentence}.\nConfidence: 0.95", GASES, "C").confidence is None
