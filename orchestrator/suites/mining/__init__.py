"""Making queries and labels from a repository's commits. See docs/mining.md."""
