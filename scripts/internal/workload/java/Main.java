import java.nio.file.Path;
import java.util.HashMap;

/** Takes OUT SCRATCH SEED..., and writes two replicas for each seed. The seed also picks their cluster. */
final class Main {
    private record Ending(boolean clean, boolean deleting) {}

    private Main() {}

    public static void main(String[] args) throws Exception {
        Path out = Path.of(args[0]);
        Path scratch = Path.of(args[1]);
        var clusters = new HashMap<Ending, Cluster>();
        for (int i = 2; i < args.length; i++) {
            long seed = Long.parseLong(args[i]);
            var ending = new Ending(seed % 2 == 0, seed % 10 >= 8);
            if (!clusters.containsKey(ending)) {
                clusters.put(ending, new Cluster(out, ending.clean(), ending.deleting()));
            }
            var history = new History(seed, scratch);
            try {
                history.play();
            } catch (RuntimeException e) {
                throw new IllegalStateException("seed " + seed, e);
            }
            clusters.get(ending).add(history);
        }
        for (Cluster cluster : clusters.values()) {
            cluster.finish(scratch);
        }
    }
}
