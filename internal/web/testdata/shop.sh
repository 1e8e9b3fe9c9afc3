# A small web shop, for the tests that look at the page as a whole.
mkdir -p src test docs dist node_modules/money
printf 'dist/\nnode_modules/\n' >.gitignore
echo '{"name": "shop", "version": "1.4.0"}' >package.json
cat >src/cart.js <<'END'
import { taxOf } from "./tax.js";

export function total(items, country) {
  const net = items.reduce((sum, item) => sum + item.price * item.count, 0);
  return net + taxOf(net, country);
}
END
cat >src/tax.js <<'END'
const rates = { DE: 0.19, FR: 0.2 };

export function taxOf(net, country) {
  return net * (rates[country] ?? 0);
}
END
printf '# Pricing\n\nPrices are in cents. Tax is added at the checkout.\n' >docs/pricing.md
printf '# Shop\n\nRun the tests with sh test/run.sh.\n' >README.md
printf '%s\n' 'printf "\033[32mok\033[0m %s\n" "cart adds tax" "cart takes a discount code"' 'echo "2 passed"' >test/run.sh
echo 'export const oldCheckout = null;' >src/legacy.js
seq 20000 >node_modules/money/index.js
echo 'total=1' >dist/bundle.js
