"""An experiment's life: backtest, freeze, plan, track and upgrade."""
