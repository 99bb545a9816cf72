import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.protobuf.*;
import com.google.protobuf.Descriptors.*;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.util.*;
import java.io.*;
import java.nio.ByteBuffer;
import java.nio.file.*;
import java.util.*;
import org.apache.avro.*;
import org.apache.avro.generic.*;
import org.apache.avro.io.*;

/**
 * Has Apache Avro and Google's Protobuf encode random values. It prints them as lines for
 * logtool append, each with the JSON that it stands for in the header "want".
 */
public class Encode {
    static final Random random = new Random(1);
    static final ObjectMapper json = new ObjectMapper();
    static final PrintStream out = new PrintStream(System.out, true, java.nio.charset.StandardCharsets.UTF_8);
    static final Map<String, FileDescriptor> files = new HashMap<>();

    static int sign; // of a payload's durations, which may be merged

    /** The arguments are the directory of the Avro schemas, protoc's descriptors, and a count. */
    public static void main(String[] args) throws Exception {
        Schema.Parser parser = new Schema.Parser();
        parser.parse(new File(args[0], "Address.avsc"));
        Schema order = parser.parse(new File(args[0], "Order.avsc"));
        for (var file : DescriptorProtos.FileDescriptorSet.parseFrom(Files.readAllBytes(Path.of(args[1]))).getFileList()) {
            files.put(file.getName(), FileDescriptor.buildFrom(file, file.getDependencyList().stream().map(files::get).toArray(FileDescriptor[]::new)));
        }
        Descriptor type = files.get("shop/order.proto").findMessageTypeByName("Order");
        var printer = JsonFormat.printer().preservingProtoFieldNames().usingTypeRegistry(JsonFormat.TypeRegistry.newBuilder().add(type).build());
        for (int i = 0; i < Integer.parseInt(args[2]); i++) {
            var bytes = new ByteArrayOutputStream();
            Object datum = datum(order);
            Encoder encoder = i % 2 == 0 ? EncoderFactory.get().binaryEncoder(bytes, null)
                : new EncoderFactory().configureBlockSize(64).blockingBinaryEncoder(bytes, null);
            new GenericDatumWriter<>(order).write(datum, encoder);
            encoder.flush();
            print("avro", 2, new byte[0], bytes.toByteArray(), json.writeValueAsString(plain(order, datum)));

            sign = pick(1, -1);
            // Two messages end to end are one, merged.
            Descriptor chosen = List.of(type, type, type.getFile().getMessageTypes().get(0), type.findNestedTypeByName("Line").getNestedTypes().get(0)).get(i % 4);
            ByteString wire = message(chosen, 0).toByteString().concat(i % 4 == 1 ? message(chosen, 0).toByteString() : ByteString.EMPTY);
            byte[] path = new byte[][] {{2, 2}, {2, 2}, {0}, {6, 2, 0, 0}}[i % 4];
            print("protobuf", 4, path, wire.toByteArray(), printer.print(DynamicMessage.parseFrom(chosen, wire)));
        }
    }

    static void print(String key, int id, byte[] path, byte[] payload, String want) throws IOException {
        byte[] value = ByteBuffer.allocate(5 + path.length + payload.length).put((byte) 0).putInt(id).put(path).put(payload).array();
        out.println(json.writeValueAsString(Map.of("key", key, "value_base64", value, "headers", List.of(Map.of("key", "want", "value", want)))));
    }

    @SafeVarargs
    static <T> T pick(T... choices) { return choices[random.nextInt(choices.length)]; }

    static long number() { return pick(0L, -1L, Long.MIN_VALUE, Long.MAX_VALUE, random.nextLong() >> random.nextInt(64), random.nextLong()); }

    static double real() { return pick(0.0, Double.NaN, Double.NEGATIVE_INFINITY, 1e30, 1e-30, random.nextGaussian() * 1000); }

    static String text() { return pick("", "plain", "\"\\\n\u0001", "Z\u00fcrich \u6771\u4eac \ud83d\ude00".repeat(random.nextInt(9))) + pick("", random.nextInt(9)); }

    static byte[] bytes(int n) {
        byte[] bytes = new byte[n];
        random.nextBytes(bytes);
        return bytes;
    }

    static Object datum(Schema s) {
        switch (s.getType()) {
            case RECORD:
                var record = new GenericData.Record(s);
                s.getFields().forEach(f -> record.put(f.pos(), datum(f.schema())));
                return record;
            case ARRAY:
                var list = new ArrayList<>();
                for (int n = pick(0, 1, 90); n > 0; n--) list.add(datum(s.getElementType()));
                return list;
            case MAP:
                var map = new HashMap<>();
                for (int n = random.nextInt(4); n > 0; n--) map.put(text(), datum(s.getValueType()));
                return map;
            case UNION: return datum(s.getTypes().get(random.nextInt(s.getTypes().size())));
            case ENUM: return new GenericData.EnumSymbol(s, pick(s.getEnumSymbols().toArray(String[]::new)));
            case FIXED: return new GenericData.Fixed(s, bytes(s.getFixedSize()));
            case BYTES: return ByteBuffer.wrap(bytes(random.nextInt(12) + (s.getLogicalType() == null ? 0 : 1)));
            case STRING: return text();
            case INT: return (int) number();
            case LONG: return number();
            case FLOAT: return (float) real();
            case DOUBLE: return real();
            case BOOLEAN: return random.nextBoolean();
            default: return null;
        }
    }

    /** What the manual says that a datum is in JSON. Avro's own conversions give the logical types. */
    static Object plain(Schema s, Object v) {
        LogicalType logical = s.getLogicalType();
        var members = new LinkedHashMap<Object, Object>();
        switch (s.getType()) {
            case RECORD:
                s.getFields().forEach(f -> members.put(f.name(), plain(f.schema(), ((GenericRecord) v).get(f.pos()))));
                return members;
            case MAP:
                ((Map<?, ?>) v).forEach((key, value) -> members.put(key, plain(s.getValueType(), value)));
                return members;
            case ARRAY: return ((List<?>) v).stream().map(item -> plain(s.getElementType(), item)).toList();
            case UNION: return plain(s.getTypes().get(GenericData.get().resolveUnion(s, v)), v);
            case ENUM: return v.toString();
            case BYTES: return logical == null ? ((ByteBuffer) v).array() : new Conversions.DecimalConversion().fromBytes((ByteBuffer) v, s, logical).toPlainString();
            case FIXED:
                var fixed = (GenericFixed) v;
                if (logical == null) return fixed.bytes();
                if (logical.getName().equals("uuid")) return new Conversions.UUIDConversion().fromFixed(fixed, s, logical).toString();
                return new Conversions.DecimalConversion().fromFixed(fixed, s, logical).toPlainString();
            default: return v;
        }
    }

    static Message message(Descriptor type, int depth) throws IOException {
        int nanos = pick(1, 5_000, 120_000_000, 999_999_999);
        Message known = switch (type.getFullName()) {
            case "google.protobuf.Timestamp" -> Timestamp.newBuilder().setSeconds(pick(0, random.nextInt())).setNanos(pick(0, nanos)).build();
            case "google.protobuf.Duration" -> Duration.newBuilder().setSeconds(sign * pick(0, 90)).setNanos(sign * pick(0, nanos)).build();
            case "google.protobuf.FieldMask" -> FieldMask.newBuilder().addPaths("to.city").addPaths("at").build();
            case "google.protobuf.Any" -> Any.pack(message(files.get("shop/order.proto").findMessageTypeByName("Key"), 0));
            case "google.protobuf.Struct" -> {
                var struct = Struct.newBuilder();
                JsonFormat.parser().merge(pick("{}", "{\"a\":[1.5,null,true,\"x\",{\"b\":[]}]}", "{\"c\":null}"), struct);
                yield struct.build();
            }
            default -> null;
        };
        if (known != null) return DynamicMessage.parseFrom(type, known.toByteString());
        var builder = DynamicMessage.newBuilder(type);
        for (FieldDescriptor f : type.getFields()) {
            boolean needed = f.isRequired() || type.getOptions().getMapEntry();
            for (int n = needed ? 1 : depth > 3 ? 0 : random.nextInt(f.isRepeated() ? 4 : 2); n > 0; n--) {
                Object value = switch (f.getJavaType()) {
                    case INT -> (int) number();
                    case LONG -> number();
                    case FLOAT -> (float) real();
                    case DOUBLE -> real();
                    case BOOLEAN -> random.nextBoolean();
                    case STRING -> text();
                    case BYTE_STRING -> ByteString.copyFrom(bytes(random.nextInt(9)));
                    case ENUM -> pick(f.getEnumType().getValues().stream().map(v -> f.getEnumType().findValueByNumber(v.getNumber())).toArray());
                    case MESSAGE -> message(f.getMessageType(), depth + 1);
                };
                if (f.isRepeated()) builder.addRepeatedField(f, value);
                else builder.setField(f, value);
            }
        }
        return builder.build();
    }
}
