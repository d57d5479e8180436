package fogstorm.operator;

/** Opens an outlet's rule to the runner of the cases. */
public final class OutletCases {
    private OutletCases() {
    }

    public static int copies(double share, double before, double draw) {
        return (int) Outlet.copies(share, before, draw);
    }
}
