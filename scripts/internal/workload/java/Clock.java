import org.apache.kafka.common.utils.Time;

/** Time that passes only when told to, so that a seed decides what expires. */
final class Clock implements Time {
    private long now = 1_700_000_000_000L;

    @Override
    public long milliseconds() {
        return now;
    }

    @Override
    public long nanoseconds() {
        return now * 1_000_000;
    }

    @Override
    public void sleep(long ms) {
        now += ms;
    }
}
