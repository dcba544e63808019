"""The review of a period: figures by shift, day and month, and which sensors need attention."""
