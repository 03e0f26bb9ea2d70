"""What a site keeps: events, evidence, verdicts, accounts and the queue of notifications."""
