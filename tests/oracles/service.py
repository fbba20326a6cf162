"""What the service does with each event, through the models' public calls."""


def teach_one_by_one(models, events, alias):
    """Return, for each action, its place among each model's three guesses, or 3. The first model is told details."""
    ranks = []
    for event in events:
        who = {"user": event.user, "session": event.session}
        if event.action is not None:
            guesses = [[guess.label for guess in model.predict(event.state, k=3, **who)] for model in models]
            ranks.append([labels.index(event.action) if event.action in labels else 3 for labels in guesses])
            details = {alias(name): value for name, value in (event.details or {}).items()}
            for model in models:
                told = details if model is models[0] else None
                model.observe(event.action, event.state, time=event.time, details=told, **who)
        if event.end:
            for model in models:
                model.end(**who)
    return ranks
