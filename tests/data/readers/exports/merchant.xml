<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0" xmlns:g="http://base.google.com/ns/1.0">
  <channel>
    <title>The shop</title>
    <link>https://shop.example</link>
    <item>
      <g:id>JUG-S</g:id>
      <title>Café Jug</title>
      <description><![CDATA[<p>Thrown by hand</p>]]></description>
      <link>https://shop.example/jug?size=s&amp;x=1</link>
      <g:shipping><g:country>DE</g:country><g:price>4.90 USD</g:price></g:shipping>
      <g:price>14.00 EUR</g:price>
      <g:sale_price>9.50 EUR</g:sale_price>
      <g:sale_price_effective_date>2020-01-20T13:00-0800/2120-01-20T15:30-0800</g:sale_price_effective_date>
      <g:availability>in_stock</g:availability>
      <g:product_type>Home &gt; Kitchen</g:product_type>
      <g:product_type>Sale</g:product_type>
      <g:google_product_category>3330</g:google_product_category>
      <g:brand>Kiln</g:brand>
      <g:item_group_id>jug</g:item_group_id>
    </item>
    <item>
      <g:id>JUG-L</g:id>
      <title>Large Jug</title>
      <g:price>18.00 EUR</g:price>
      <g:sale_price>12.00 EUR</g:sale_price>
      <g:sale_price_effective_date>2020-01-20T13:00Z/2020-02-20T15:30Z</g:sale_price_effective_date>
      <g:availability>out of stock</g:availability>
      <g:google_product_category>Food, Beverages &amp; Tobacco &gt; Beverages</g:google_product_category>
      <g:item_group_id>jug</g:item_group_id>
    </item>
  </channel>
</rss>
