"""Files to triples and dialogues."""
