"""From scores to suggestions: rules, filling and reasons. Both jobs and `mrlink.open` use it, so it needs no mrjob."""
