"""What each method version changes in decisions, as `decile upgrade` shows it."""

METHOD_CHANGES = {
    2: (
        "Splits, dividends and spin-offs are checked against the price, and false or misfiled ones are set right.",
        "Every loss is booked in full, in shadow books too, and a real jump no longer ends a holding.",
        "Delisting returns reach labels and shadow books, on the day that a listing ends for good.",
        "A model can no longer single out the stocks that lack a characteristic.",
        "Your own characteristics lapse by their own cadence, and no longer only after 18 months.",
        "A simulated order takes at most a tenth of its stock's volume in a day, and the rest waits.",
    ),
    3: (
        "A restriction, a halt or a listing's new kind applies from the day on which it was recorded, never earlier.",
        "Stocks with equal scores are never on opposite legs, and stocks with no value are not traded.",
        "A delisting for cause with no known return is -30%, in the account, labels and shadow portfolios.",
        "A merger's terms over 50% from the last close are booked at whichever value is worse for the holder.",
        "Your own model is built anew each month, can't read the market's files, and has all its modules frozen.",
    ),
}
