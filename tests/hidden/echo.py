"""A helper process that sends back each message, or the value of one that is an expression."""

from runner.hidden.processes import channel_to_starter

if __name__ == "__main__":
    channel = channel_to_starter()
    for message in channel:
        channel.send(eval(message) if isinstance(message, str) else message)
