// Makes garbage for 35 s and keeps almost none, so the heap fills and is collected again and again.
public class Churn {
    public static void main(String[] arguments) throws InterruptedException {
        byte[][] recent = new byte[8][];
        for (int round = 0; round < 350; round++) {
            recent[round % recent.length] = new byte[1 << 20];
            Thread.sleep(100);
        }
    }
}
