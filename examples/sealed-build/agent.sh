# Stands in for a coding agent, so that the example needs no model. It knows one ticket by heart.
result='"status": "done"'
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
    result='"verdict": "pass"'
    ;;
esac

# The policy has a budget, so each call must say what it cost.
echo "{$result, \"usage\": {\"cost_usd\": 0}}" > "$DEEPWORK_RESULT"
