"""One OpenSearch index that every machine fills: its client, its documents and sending."""
