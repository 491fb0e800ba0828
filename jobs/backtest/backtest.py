"""Hold a share while its fast moving average is above its slow one."""

from averages import moving_average


def main(prices, fee, fast, slow):
    close = prices["close"]
    wealth = 1.0
    peak = 1.0
    drawdown = 0.0
    trades = 0
    holding = False
    for day in range(slow, len(close)):
        if holding:
            wealth *= float(close[day] / close[day - 1])
        wanted = bool(moving_average(close, day, fast) > moving_average(close, day, slow))
        if wanted != holding:
            holding = wanted
            wealth *= 1.0 - fee
            trades += 1
        peak = max(peak, wealth)
        drawdown = max(drawdown, 1.0 - wealth / peak)
    print(f"{fast:3} {slow:4}: {wealth - 1.0:+.1%} in {trades} trades")
    return {"results": {"gain": wealth - 1.0, "drawdown": drawdown, "trades": trades}}
