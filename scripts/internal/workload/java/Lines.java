import java.util.OptionalLong;

/** A partition's lines in the four offset checkpoints, as they were last written. */
final class Lines {
    OptionalLong recoveryPoint = OptionalLong.empty();
    OptionalLong highWatermark = OptionalLong.empty();
    OptionalLong logStart = OptionalLong.empty();
    OptionalLong cleaner = OptionalLong.empty();
}
