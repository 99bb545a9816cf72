import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.server.util.Scheduler;

/** A broker's background work, held until the workload runs it. Periodic tasks never run. */
final class Tasks implements Scheduler {
    /** A log keeps a future only to cancel it. */
    private static final ScheduledFuture<?> NOTHING = nothing();

    private final Queue<Runnable> prompt = new ArrayDeque<>();
    private final Queue<Runnable> delayed = new ArrayDeque<>();

    /** Flushes rolled segments and writes the epoch checkpoint. */
    void runPrompt() {
        drain(prompt);
    }

    /** Removes the files that were renamed to .deleted. */
    void runDelayed() {
        drain(delayed);
    }

    @Override
    public ScheduledFuture<?> schedule(String name, Runnable task, long delayMs, long periodMs) {
        if (periodMs < 0) {
            (delayMs > 0 ? delayed : prompt).add(task);
        }
        return NOTHING;
    }

    @Override
    public void startup() {}

    @Override
    public void shutdown() {}

    @Override
    public void resizeThreadPool(int size) {}

    private static void drain(Queue<Runnable> tasks) {
        while (!tasks.isEmpty()) {
            tasks.remove().run();
        }
    }

    private static ScheduledFuture<?> nothing() {
        var executor = new ScheduledThreadPoolExecutor(1);
        var future = executor.schedule(() -> {}, 0, TimeUnit.SECONDS);
        executor.shutdown();
        return future;
    }
}
