"""One module for each command. Its run(chain, edges) lays out stages from plan.py, and runs them."""
