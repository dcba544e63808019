"""A script for each rule, under the rule's name. Nothing imports one."""
