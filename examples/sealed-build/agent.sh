# Stands in for a coding agent, so that the example needs no model. It knows one ticket by heart.
case $DEEPWORK_PHASE in
tests)
    cat > test_words.py <<'PYTHON'
import unittest

import words


class Count(unittest.TestCase):
    def test_any_space_separates(self):
        self.assertEqual(words.count("one  two"), 2)
PYTHON
    ;;
code)
    cat > words.py <<'PYTHON'
def count(text: str) -> int:
    return len(text.split())
PYTHON
    ;;
*)
    echo '{"verdict": "pass"}' > "$DEEPWORK_RESULT"
    ;;
esac
