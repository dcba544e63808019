"""What `watch` tells people of. The rules are in docs/watching.md."""
