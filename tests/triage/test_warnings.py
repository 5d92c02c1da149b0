"""What the tool said on the reporter's machine."""

import msgspec

from orchestrator.results.stderr import Messages, Stderr
from tests.triage.published import measured


def test_a_reply_quotes_a_warning_that_only_the_reporter_got(triage):
    ours, theirs = measured(), measured()
    ours.repositories[0].stderr = Stderr()
    theirs.repositories[0].stderr = Stderr(Messages(["warning: @someone has no index"]))
    query = theirs.repositories[0].queries[0]
    query.other_round = query.hits[1:]
    finding = triage(msgspec.json.encode(theirs), msgspec.json.encode(ours))
    assert "`warning: @someone has no index`" in finding["reply"]
