import pytest

from pgrecall.base.text import split_sentences


@pytest.mark.parametrize(
    "sentences",
    [
        [],
        ["Use msw, e.g. For HTTP.", "It is fast!", "Why?", "`fetch` is real."],
        ["use tabs.", "never spaces"],
        ["Run git add . and call save! in jobs on v1.2.", "Done."],
        ["Кэш очищается.", "Сервер ждёт."],
        ["缓存已启用。", "不要关闭！"],
    ],
)
def test_where_sentences_end(sentences):
    assert split_sentences(" ".join(sentences)) == sentences
